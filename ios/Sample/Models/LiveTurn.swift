import CarpelKit

/// What a running turn's events have said, beyond what the history shows.
struct LiveTurn {
    /// The sequence number after which the model's messages are this turn's, or are replaced by it.
    let start: Int64
    private(set) var text = ""
    private(set) var reasoning = ""
    private(set) var startedCalls: Set<String> = []
    private(set) var progress: [String: ToolProgress] = [:]
    /// Why the user is waiting, while a request is repeated.
    private(set) var retryNotice: String?

    init(after start: Int64) { self.start = start }

    mutating func take(_ event: TurnEvent) {
        retryNotice = nil
        switch event {
        case .text(let more): text += more
        case .textWithdrawn: text = ""
        case .reasoning(let more): reasoning += more
        case .callStarted(let call):
            (text, reasoning) = ("", "")
            startedCalls.insert(call.id)
        case .callProgress(let latest): progress[latest.callId] = latest
        case .retrying(let failure, _):
            let cause = failure.httpStatus.map { "answered with status \($0)" } ?? "is out of reach"
            retryNotice = "The model's server \(cause). Trying again…"
        default: break
        }
    }

    /// The history can be ahead of the events, and a reply must not show twice. One that calls tools
    /// is shown from the history once a call has started, and the last one when the turn is over.
    func standsIn(for message: ChatMessage) -> Bool {
        message.role == .assistant && message.sequence > start
            && !message.toolCalls.contains { startedCalls.contains($0.id) }
    }
}

extension ContextTrim {
    /// What the model did not get, for the user.
    var notice: String? {
        let counts: [(Int32, String)] = [
            (droppedTurns, "earlier turn"), (shortenedResults, "whole result"),
            (omittedImages, "picture"), (omittedTools, "tool"),
        ]
        let missed = counts.filter { $0.0 > 0 }.map { "\($0) \($1)\($0 == 1 ? "" : "s")" }
        return missed.isEmpty ? nil : "Not sent to the model: " + missed.joined(separator: ", ")
    }
}
