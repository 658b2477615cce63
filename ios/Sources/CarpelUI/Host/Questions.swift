import CarpelKit

/// Puts questions to the user, one at a time.
@MainActor
final class Questions: GrantApprover, ToolApprover {
    private static let longestMessage = 10_000

    /// Keeps the answer "Always Allow". The host sets it once Carpel is open.
    weak var carpel: Carpel?

    private let platform: any Platform
    private let words: Words
    private let queue = TaskQueue()

    init(platform: any Platform, words: Words) {
        self.platform = platform
        self.words = words
    }

    func ask(_ question: Question) async -> Answer? {
        var question = question
        // An alert lays out all of its text at once.
        let hidden = question.message.count - Self.longestMessage
        if hidden > 0 {
            let note = words("… and \(hidden) more characters", "……另有 \(hidden) 个字符")
            question.message = question.message.prefix(Self.longestMessage) + note
        }
        return await queue.run { [platform, question] in
            if Task.isCancelled || platform.isInBackground { return nil }
            return await platform.ask(question)
        }
    }

    func approve(request: GrantRequest) async -> Approval {
        let name = request.pluginName
        let question = Question(
            title: words("“\(name)” asks for a permission", "“\(name)”请求权限"),
            message: request.description ?? words.grant(request.grant),
            choices: [words.allow, words.refuse], cancel: words("Not Now", "以后再说"))
        switch await ask(question)?.choice {
        case 0: return .allow
        case 1: return .deny
        default: return .notNow
        }
    }

    func approve(request: ToolRequest) async -> Bool {
        let (name, tool) = (request.pluginName, request.tool)
        let claim = request.sideEffect.map { words("The plugin says: ", "插件说明：") + $0 }
        // Cut, so that the plugin's own words cannot push the arguments out of the alert.
        let about = [request.description, claim].compactMap { $0.map { String($0.prefix(500)) } }
        let question = Question(
            title: words(
                "Let the assistant use \(tool) of “\(name)”?", "允许助手使用“\(name)”的 \(tool)？"),
            message: (about + [request.argumentsJson]).joined(separator: "\n\n"),
            choices: [words.allow, words.alwaysAllow], cancel: words.refuse)
        guard let choice = await ask(question)?.choice else { return false }
        if choice == 1 {
            // If this fails the yes still stands, and the next call asks again.
            try? await carpel?.setToolPolicy(pluginId: request.pluginId, tool: tool, policy: .allow)
        }
        return true
    }
}
