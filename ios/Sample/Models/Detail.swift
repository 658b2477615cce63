import Foundation

/// One line of a call's arguments or result, for a person to read.
struct Detail: Equatable {
    private static let mostLines = 100
    private static let longestValue = 2000
    private static let deepest = 8

    /// How far the line is indented.
    var depth = 0
    var label = ""
    var value = ""

    /// JSON becomes an outline of names and values. Any other text stays as it is.
    static func lines(of text: String) -> [Detail] {
        let parsed = try? JSONDecoder().decode(Value.self, from: Data(text.utf8))
        let all = (parsed ?? .plain(text)).members(depth: 0)
        let hidden = all.count - mostLines
        guard hidden > 0 else { return all }
        return all.prefix(mostLines) + [Detail(value: "… and \(hidden) more lines")]
    }

    /// The reason in a failed call's result.
    static func reason(in text: String) -> String? {
        struct Failure: Decodable { let error: String }
        return try? JSONDecoder().decode(Failure.self, from: Data(text.utf8)).error
    }

    private enum Value: Decodable {
        case plain(String)
        case group([(label: String, value: Value)])

        init(from decoder: any Decoder) throws {
            let one = try decoder.singleValueContainer()
            if decoder.codingPath.count > deepest {
                self = .plain("…")
            } else if one.decodeNil() {
                self = .plain("None")
            } else if let text = try? one.decode(String.self) {
                self = .plain(text)
            } else if let flag = try? one.decode(Bool.self) {
                self = .plain(flag ? "Yes" : "No")
            } else if let number = try? one.decode(Decimal.self) {
                self = .plain(number.description)
            } else if let items = try? one.decode([Value].self) {
                self = .group(items.enumerated().map { ("\($0 + 1)", $1) })
            } else {
                let members = try one.decode([String: Value].self).sorted { $0.key < $1.key }
                self = .group(members.map { ($0.replacingOccurrences(of: "_", with: " "), $1) })
            }
        }

        func members(depth: Int) -> [Detail] {
            switch self {
            case .plain(let text): text.isEmpty ? [] : lines(label: "", depth: depth)
            case .group(let all): all.flatMap { $1.lines(label: $0, depth: depth) }
            }
        }

        private func lines(label: String, depth: Int) -> [Detail] {
            switch self {
            case .plain(let text):
                let shown = text.count > longestValue ? text.prefix(longestValue) + "…" : text
                return [Detail(depth: depth, label: label, value: shown)]
            case .group(let all):
                let heading = Detail(depth: depth, label: label, value: all.isEmpty ? "None" : "")
                return [heading] + members(depth: depth + 1)
            }
        }
    }
}
