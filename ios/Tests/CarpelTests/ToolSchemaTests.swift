import Foundation
import XCTest

@testable import CarpelKit

final class ToolSchemaTests: StoreTestCase {
    func testEveryKindOfParameterHasAShapeThatApplesModelTakes() async throws {
        let parameters = """
            "parameters": [
              {"name": "text", "type": "object", "required": true},
              {"name": "count", "type": "integer", "description": "How many"},
              {"name": "is", "type": "boolean"}, {"name": "list", "type": "array"},
              {"name": "size", "type": "string", "enum": ["S", "M"]}, {"name": "x", "type": "number"}
            ], "description": "Logs
            """
        let bytes = try zip(of: probe) {
            $0.replacingOccurrences(of: #""description": "Logs"#, with: parameters)
        }
        let carpel = try await open(CarpelOptions(permissionMode: .allow))
        _ = try await carpel.install(offer: carpel.inspectBytes(zip: bytes))
        let chat = carpel.conversation(id: "c1")
        let tools = try await chat.toolDeclarations(limits: .onDevice(relevantTo: "echo the text"))
        expect(tools.count, 4)
        guard case .object(let all) = tools.first(where: { $0.name == "echo" })?.parameters.shape
        else { return XCTFail("\(tools) lack echo") }
        let item = ToolSchema(shape: .text)
        expect(all.map(\.name), ["count", "is", "list", "size", "text", "x"])
        expect(
            all.map(\.schema.shape),
            [.integer, .boolean, .array(item), .choice(["S", "M"]), .text, .number])
        expect(all.filter(\.isRequired).map(\.name), ["text"])
        expect(all[0].schema.description, "How many")
        let result = try await chat.call(name: "echo", argumentsJson: #"{"text":"{\"a\":1}"}"#)
        expect(result.content, #"{"a":1}"#)
    }

    func testASchemasMeaningIsKeptOrToldAndAnOpenObjectArrivesAsOne() async throws {
        let schema = """
            {"$defs": {"day": {"type": "integer", "minimum": 1, "description": "A day."}},
             "required": ["days"], "properties": {
              "days": {"type": "array", "items": {"$ref": "#/$defs/day"}},
              "id": {"anyOf": [{"type": "string"}, {"type": "integer"}, {"type": "null"}]},
              "kind": {"const": "trip"}, "level": {"enum": [1, 2]},
              "note": {"type": ["string", "null"]}, "tags": {"type": "object"},
              "where": {"type": "object", "properties": {"city": {"type": "string"}}}}}
            """
        let model = ScriptedModel(.call("plan", #"{"days":[1],"tags":"{\"a\":1}"}"#), .say("Done"))
        let carpel = try await open(CarpelOptions(assistantModel: model))
        let tool = AppTool(
            name: "plan", description: "Plans", parametersJson: schema, isReadOnly: true)
        try carpel.addTool(tool) { call, _ in [.json(json: call.argumentsJson)] }
        _ = try await carpel.conversation(id: "c1").send(text: "Plan it")
        expect(model.requests[1].messages.last?.text, #"{"days":[1],"tags":{"a":1}}"#)

        let declared = try ToolDeclaration(model.requests[0].tools[0])
        guard case .object(let all) = declared.parameters.shape else { return XCTFail("no object") }
        let (text, integer) = (ToolSchema(shape: .text), ToolSchema(shape: .integer))
        let city = ToolSchema.Property(name: "city", schema: text, isRequired: false)
        let expected = [
            ToolSchema(shape: .array(integer), description: "Each item: A day. minimum: 1."),
            ToolSchema(shape: .anyOf([text, integer]), isNullable: true),
            ToolSchema(shape: .choice(["trip"])),
            ToolSchema(shape: .integer, description: "One of [1,2]."),
            ToolSchema(shape: .text, isNullable: true),
            ToolSchema(shape: .text, description: "Write an object as JSON text."),
            ToolSchema(shape: .object([city])),
        ]
        expect(all.map(\.schema), expected)
        expect(all.filter(\.isRequired).map(\.name), ["days"])
        // An app's own session reads Gemini's list, which has a word of its own for null.
        expect(ToolSchema(["type": "string", "nullable": true]), expected[4])
    }
}
