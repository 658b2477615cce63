import Foundation
import XCTest

@testable import CarpelKit

/// The parts of `AppleAssistantModel` that need no Apple SDK.
final class SessionPlanTests: StoreTestCase {
    func testEachRequestOfATurnBecomesATranscriptAndAPrompt() async throws {
        let call = ChatToolCall(id: "c7", name: "clock", argumentsJson: "{}")
        let calling = ScriptedModel.Reply {
            try $0.write("One moment")
            _ = $0.toolCall(name: call.name, argumentsJson: "{}", id: call.id)
        }
        let model = ScriptedModel(calling, .say("Sorry"), .say("Bye"))
        let carpel = try await open(CarpelOptions(assistantModel: model))
        try carpel.addTool(AppTool(name: "clock", description: "Time", isReadOnly: true)) { _, _ in
            throw TestError(description: "stopped")
        }
        let chat = carpel.conversation(id: "c1")
        for text in ["When?", "Thanks"] {
            _ = try await chat.send(
                text: text, options: ChatOptions(systemPrompt: "Be brief", maxSteps: 1))
        }
        let plans = try model.requests.map(SessionPlan.init)
        expect(plans.map(\.prompt), ["When?", SessionPlan.afterResults, "Thanks"])
        expect(plans.map { $0.tools.map(\.name) }, [["clock"], [], ["clock"]])
        expect(plans[0].tools[0].parameters.shape, .object([]))
        expect(plans[0].instructions, contains: "Be brief")
        let failed = try await chat.texts()[2]
        let steps: [SessionPlan.Entry] = [
            .prompt("When?"), .response("One moment"), .calls([call]),
            .result(callId: "c7", tool: "clock", text: "Error: " + failed),
        ]
        expect(plans.map(\.history), [[], steps, steps + [.response("Sorry")]])
    }

    func testSnapshotsGiveOnlyWhatTheyAdd() {
        let additions = { (texts: [String]) in
            var snapshots = Snapshots()
            return texts.map { snapshots.addition(in: $0) }
        }
        expect(additions(["null", "Hi", "Hi", "H", "Hi there"]), ["", "Hi", "", "", " there"])
        expect(additions(["a\u{FFFD}", "a👩", "a👩\u{200D}🚀"]), ["a", "👩", "\u{200D}🚀"])
        expect(additions(["One ", "One.", "One. Two"]), ["One ", ".", " Two"])
    }
}
