import CarpelBindings
import Foundation

/// A tool for a model that takes its schema as values, not as JSON.
struct ToolDeclaration: Sendable {
    let name: String
    let description: String
    let parameters: ToolSchema

    init(name: String, description: String, parameters: [String: Any]) {
        self.name = name
        // The schema's own description says which parameters go together.
        self.description = sentences([description, parameters["description"] as? String]) ?? ""
        self.parameters = ToolSchema(shape: .object(ToolSchema.properties(of: parameters)))
    }

    init(_ tool: ModelTool) throws {
        let schema = try JSONSerialization.jsonObject(with: Data(tool.parametersJson.utf8))
        self.init(
            name: tool.name, description: tool.description,
            parameters: schema as? [String: Any] ?? [:])
    }
}

extension Conversation {
    /// Gemini's format has what Apple's needs: one type a value, and no object without properties.
    func toolDeclarations(limits: ContextLimits?) async throws -> [ToolDeclaration] {
        let json = try await tools(format: .gemini, limits: limits)
        let listed = try JSONSerialization.jsonObject(with: Data(json.utf8)) as? [[String: Any]]
        return (listed ?? []).map {
            ToolDeclaration(
                name: $0["name"] as? String ?? "", description: $0["description"] as? String ?? "",
                parameters: $0["parameters"] as? [String: Any] ?? [:])
        }
    }
}

extension ContextLimits {
    /// For Apple's on-device model, whose 4,096 tokens hold the tools, the prompt and the chat.
    public static func onDevice(relevantTo message: String) -> ContextLimits {
        ContextLimits(maxTools: 4, relevantTo: message, maxPromptChars: 600, maxResultChars: 1000)
    }
}
