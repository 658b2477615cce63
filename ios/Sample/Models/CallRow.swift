import CarpelKit
import Foundation

/// A call to a tool, with its result once it has one.
struct CallRow: Equatable {
    enum State: Equatable {
        case running(ToolProgress?)
        case done, failed
        /// The turn ended first, or is another's.
        case unanswered
    }

    let call: ChatToolCall
    let state: State
    private let output: String

    init(_ call: ChatToolCall, result: ChatMessage?, turn: LiveTurn?) {
        self.call = call
        output = result?.text ?? ""
        if let result {
            state = result.errorCode != nil || Self.reportsFailure(output) ? .failed : .done
        } else if let turn, turn.startedCalls.contains(call.id) {
            state = .running(turn.progress[call.id])
        } else {
            state = .unanswered
        }
    }

    /// Scripts mostly fail by returning `{success: false}`, which sets no error code.
    private static func reportsFailure(_ output: String) -> Bool {
        struct Report: Decodable { let success: Bool }
        return (try? JSONDecoder().decode(Report.self, from: Data(output.utf8)))?.success == false
    }

    var status: String {
        switch state {
        case .running(let progress?) where !progress.message.isEmpty: progress.message
        case .running: "Running"
        case .done: "Done"
        case .failed: "Failed"
        case .unanswered: "No result"
        }
    }

    var arguments: [Detail] { Detail.lines(of: call.argumentsJson) }

    var result: [Detail] {
        Detail.lines(of: state == .failed ? Detail.reason(in: output) ?? output : output)
    }
}
