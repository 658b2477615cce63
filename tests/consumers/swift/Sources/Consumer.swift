import CarpelUI
import Foundation

/// Sets a timer, and says so once its prompt has the result.
private struct ScriptedEngine: Engine {
    let contextSize: Int32 = 4096

    func countTokens(in text: String) -> Int { text.utf8.count / 3 }

    func complete(
        _ prompt: String, grammar: String?, maxTokens: Int32?
    ) -> AsyncThrowingStream<Data, any Error> {
        precondition(grammar?.contains("set_timer") == true, "the grammar lacks the app's tool")
        let call = #"<tool_call>[{"name": "set_timer", "arguments": {"minutes": 5}}]</tool_call>"#
        let reply = prompt.contains("The timer is running.") ? "Started" : call
        return AsyncThrowingStream { tokens in
            for byte in reply.utf8 { tokens.yield(Data([byte])) }
            tokens.finish()
        }
    }
}

/// The main job, through the guide's functions: install a ZIP and call its tool, and then have a
/// model in the process call one of the app's.
@main
enum Consumer {
    static func main() async throws {
        let zip = URL(fileURLWithPath: CommandLine.arguments[1])
        let carpel = try await Carpel.open(folder: CommandLine.arguments[2])
        try await install(zip, in: carpel) { $0.offered.id == "dev.carpel.hello" }

        let greeting = try await reply(to: "Greet Swift", in: carpel.conversation(id: "c1")) {
            let tools = $0.toolsJson
            precondition(tools.contains("say_hello"), "the tools are \(tools)")
            return try await $0.call("say_hello", #"{"name":"Swift"}"#)
        }
        precondition(greeting.contains("Hello, Swift!"), "the answer is \(greeting)")

        carpel.setAssistantModel(model: LocalModel(engine: ScriptedEngine()))
        carpel.setPermissionMode(mode: .allow)
        try addTimer(to: carpel) { precondition($0 == 5, "the timer is for \($0) minutes") }
        var shown = ""
        try await answer("Time my tea", in: carpel.conversation(id: "c2")) { shown = $0 }
        precondition(shown == "[set_timer] Started", "the chat shows \(shown)")

        try await carpel.shutdown()
        print("The packaged library answered \(greeting) and \(shown)")
    }
}
