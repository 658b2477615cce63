import CarpelKit
import Foundation

/// Enough of a PNG file for the core, which reads only its signature.
let picture = Data([0x89, 0x50, 0x4E, 0x47, 0x0D, 0x0A, 0x1A, 0x0A])
let picturePart = MessagePart.image(mediaType: "image/png", data: picture)

/// A model in the test's own process, which gives one reply for each request.
final class ScriptedModel: AssistantModel {
    struct Reply: Sendable {
        let write: @Sendable (ModelOutput) async throws -> Void

        static func say(_ pieces: String...) -> Reply {
            Reply { output in try pieces.forEach(output.write) }
        }

        static func call(_ name: String, _ argumentsJson: String = "{}") -> Reply {
            Reply { _ = $0.toolCall(name: name, argumentsJson: argumentsJson) }
        }

        static let fail = Reply { _ in throw TestError(description: "out of memory") }
    }

    private let info: ModelInfo
    private let replies: Shared<[Reply]>
    private let received = Shared<[ModelRequest]>([])

    init(_ replies: Reply..., info: ModelInfo = ModelInfo(callsTools: true, takesImages: true)) {
        self.info = info
        self.replies = Shared(replies.reversed())
    }

    var requests: [ModelRequest] { received.value }

    func describe() -> ModelInfo { info }

    func generate(request: ModelRequest, output: ModelOutput) async throws {
        received.change { $0.append(request) }
        guard let reply = replies.change({ $0.popLast() }) else {
            throw TestError(description: "the script has no more replies")
        }
        try await reply.write(output)
    }
}

/// Holds a callback until the test lets it go on.
struct Gate: Sendable {
    private let openings = AsyncStream<Void>.makeStream()

    func open() { openings.continuation.yield() }

    func pass() async throws {
        for await _ in openings.stream { return }
        throw CancellationError()
    }
}

extension ChatTurn {
    func all() async throws -> [TurnEvent] {
        try await reduce(into: []) { $0.append($1) }
    }
}

extension Conversation {
    func texts() async throws -> [String] { try await messages().map(\.text) }
}
