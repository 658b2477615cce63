import CarpelKit
import Foundation
import XCTest

private final class User: ToolApprover, ToolProgressListener {
    let questions = Shared<[ToolRequest]>([])
    let reports = Shared<[ToolProgress]>([])

    func approve(request: ToolRequest) -> Bool {
        questions.change { $0.append(request) }
        return true
    }

    func onProgress(progress: ToolProgress) { reports.change { $0.append(progress) } }
}

final class AppToolTests: StoreTestCase {
    private let user = User()
    private let oslo = #"{"city":"Oslo"}"#

    /// With the tool `map`, which fails for any city but Oslo.
    private func openWithMap(model: ScriptedModel? = nil) async throws -> Carpel {
        let carpel = try await open(CarpelOptions(toolApprover: user, assistantModel: model))
        let schema = #"{"properties":{"city":{"type":"string"}},"required":["city"]}"#
        let tool = AppTool(name: "map", description: "Draws a city", parametersJson: schema)
        try carpel.addTool(tool) { call, progress in
            guard call.argumentsJson.contains("Oslo") else { throw TestError(description: "lost") }
            progress.report(message: "Drawing", fraction: 0.5)
            return [.text(text: "Drawn for \(call.id)"), picturePart]
        }
        return carpel
    }

    func testOneIdRunsThroughACallsApprovalProgressAndResult() async throws {
        let carpel = try await openWithMap(model: ScriptedModel(.call("map", oslo), .say("Done")))
        let events = try await carpel.conversation(id: "c1").stream(text: "Map Oslo").all()
        guard case .callStarted(let call) = events[0], case .callEnded(let result) = events[2]
        else {
            return XCTFail("the events are \(events)")
        }
        let progress = ToolProgress(callId: call.id, message: "Drawing", fraction: 0.5)
        expect(events[1], .callProgress(progress: progress))
        expect(user.questions.value.map { [$0.callId, $0.pluginId] }, [[call.id, "@app"]])
        expect(result.content, "Drawn for \(call.id)\n[image]")
        expect(result.parts.images, [picture])
        expect(try await carpel.toolAudit().map(\.target), ["map"])
    }

    func testAToolIsSwitchedOffAllowedPinnedAndRemoved() async throws {
        let carpel = try await openWithMap()
        _ = try await carpel.add()
        let chat = carpel.conversation(id: "c1")
        let limits = ContextLimits(maxTools: 2, relevantTo: "echo the text, or play a file")
        let isOffered = { try await chat.toolsFor(api: .mcp, limits: limits).contains(#""map""#) }
        expect(try await isOffered(), false)
        try await carpel.setToolPinned(pluginId: "@app", tool: "map", isPinned: true)
        expect(try await isOffered(), true)

        try await carpel.setToolPolicy(pluginId: "@app", tool: "map", policy: .allow)
        expect(try await chat.call(name: "map", argumentsJson: oslo).errorCode, nil)
        expect(try await chat.call(name: "map", argumentsJson: "{}").errorCode, "invalid_arguments")
        try await carpel.setToolPolicy(pluginId: "@app", tool: "map", policy: .off)
        expect(try await isOffered(), false)
        expect(try await chat.call(name: "map", argumentsJson: oslo).errorCode, "not_approved")
        expect(user.questions.value, [])
        let settings = try await carpel.toolSettings().filter(\.isPinned)
        expect(settings.map(\.policy), [.off])
        expect([carpel.removeTool(name: "map"), carpel.removeTool(name: "map")], [true, false])
    }

    func testAnOwnLoopGetsEachProvidersListAndResultMessage() async throws {
        let chat = try await openWithMap().conversation(id: "c1")
        let results = try await [
            chat.call(name: "map", argumentsJson: oslo, callId: "c7", progress: user),
            chat.call(name: "map", argumentsJson: #"{"city":"Ys"}"#, callId: "c8"),
        ]
        expect(user.reports.value.map(\.callId), ["c7"])
        let shapes: [(ProviderApi, list: String, result: String)] = [
            (.openAiChat, #""function":{"name":"map""#, #""tool_call_id":"c7""#),
            (.openAiResponses, #""strict":false"#, #""call_id":"c7""#),
            (.anthropic, #""input_schema""#, #""is_error":true"#),
            (.gemini, #"[{"name":"map""#, #""response":{"error""#),
        ]
        for (api, list, result) in shapes {
            expect(try await chat.toolsFor(api: api), contains: list)
            let message = try resultMessages(api: api, results: results)
            for part in [result, "lost", picture.base64EncodedString()] {
                expect(message, contains: part)
            }
        }
        let unknown = try await failure { try await chat.toolsFor(api: .other(name: "later")) }
        expect(unknown.code, "invalid_input")
    }

    func testAnOwnLoopAroundATextModelGetsAPromptConstraintsAndAReader() async throws {
        let chat = try await openWithMap().conversation(id: "c1")
        let tools = try await chat.textTools()
        for text in [tools.prompt(), tools.grammar(), tools.jsonSchema()] {
            expect(text, contains: "city")
        }
        expect(tools.userMessage(text: "Map Oslo"), contains: "Map Oslo\n\n")
        let reply = tools.read(
            reply: #"<think>Hm</think><tool_call>{"name":"map","arguments":\#(oslo)}"#)
        expect([reply.text, reply.reasoning], ["", "Hm"])
        let call = try XCTUnwrap(reply.calls.first)
        let result = try await chat.call(
            name: call.name, argumentsJson: call.argumentsJson, callId: call.id)
        expect(tools.resultMessage(results: [result]), contains: "Drawn for \(call.id)")
    }
}
