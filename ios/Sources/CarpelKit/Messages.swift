import CarpelBindings
import Foundation

extension [MessagePart] {
    /// The text and JSON parts, with a blank line between them. Reasoning is left out.
    public var text: String {
        compactMap { part -> String? in
            switch part {
            case .text(let text), .json(let text): text
            default: nil
            }
        }
        .joined(separator: "\n\n")
    }

    /// What the model thought before it answered.
    public var reasoning: String {
        compactMap { if case .reasoning(let text) = $0 { text } else { nil } }
            .joined(separator: "\n\n")
    }

    /// The pictures' files.
    public var images: [Data] {
        compactMap { if case .image(_, let data) = $0 { data } else { nil } }
    }

    /// The model's calls to tools.
    public var toolCalls: [ChatToolCall] {
        compactMap { part in
            guard case .toolCall(let id, let name, let json) = part else { return nil }
            return ChatToolCall(id: id, name: name, argumentsJson: json)
        }
    }
}

extension ModelMessage {
    /// A message that has only text.
    public init(role: ModelRole, text: String) {
        self.init(role: role, parts: [.text(text: text)])
    }

    /// The message's text and JSON, without its reasoning, pictures and calls.
    public var text: String { parts.text }
}

extension ModelOutput {
    /// Adds to the reply's text. Throws `CancellationError` once the reply is no longer wanted.
    public func write(_ piece: String) throws {
        guard text(text: piece) else { throw CancellationError() }
    }

    /// As `write`, for a token's bytes, which may end in the middle of a character.
    public func write(utf8: Data) throws {
        guard bytes(utf8: utf8) else { throw CancellationError() }
    }
}
