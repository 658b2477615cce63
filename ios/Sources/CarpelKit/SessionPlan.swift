import CarpelBindings

/// A request as Apple's model takes it: a session that starts from a transcript, and one prompt.
struct SessionPlan: Sendable {
    enum Entry: Equatable, Sendable {
        case prompt(String)
        case response(String)
        case calls([ChatToolCall])
        case result(callId: String, tool: String, text: String)
    }

    /// A session speaks only after a prompt, so this one follows the tools' results.
    static let afterResults =
        "Go on with my request, in its language, using the results above. Do not repeat a call."

    let instructions: String
    let tools: [ToolDeclaration]
    private(set) var history: [Entry] = []
    private(set) var prompt = afterResults

    init(_ request: ModelRequest) throws {
        instructions = request.messages.filter { $0.role == .system }.flatMap(\.parts).text
        tools = request.mustAnswer ? [] : try request.tools.map(ToolDeclaration.init)
        var toolOfCall: [String: String] = [:]
        for message in request.messages {
            switch message.role {
            case .system: break
            case .user: history.append(.prompt(message.text))
            case .assistant:
                let calls = message.parts.toolCalls
                if !message.text.isEmpty { history.append(.response(message.text)) }
                if !calls.isEmpty { history.append(.calls(calls)) }
                for call in calls { toolOfCall[call.id] = call.name }
            case .tool:
                let id = message.toolCallId ?? ""
                // A transcript has no other way to mark a failure.
                let text = (message.isError ? "Error: " : "") + message.text
                history.append(.result(callId: id, tool: toolOfCall[id] ?? "", text: text))
            }
        }
        if case .prompt(let last) = history.last {
            prompt = last
            history.removeLast()
        }
    }
}
