package dev.carpel

import com.sun.net.httpserver.HttpExchange
import java.util.concurrent.CopyOnWriteArrayList

/** An in-process model whose replies the test writes. */
class ScriptedModel(
    private val info: ModelInfo = ModelInfo(callsTools = true),
    private val write: suspend ModelOutput.(ModelRequest) -> Unit,
) : AssistantModel {
    val requests = CopyOnWriteArrayList<ModelRequest>()

    override suspend fun describe() = info

    override suspend fun generate(
        request: ModelRequest,
        output: ModelOutput,
    ) {
        requests += request
        output.write(request)
    }
}

val ModelRequest.endsWithResult get() = messages.last().role == ModelRole.TOOL

/** A loopback model. [answer] gets each request for a completion; any other route, such as `/props`, is not found. */
fun Fixture.modelServer(answer: HttpExchange.(request: String) -> Unit): ModelEndpoint {
    val url =
        listen {
            val isCompletion = it.requestURI.path == "/chat/completions"
            if (isCompletion) it.answer(it.requestBody.reader().readText()) else it.reply(404, "{}")
        }
    return ModelEndpoint("tiny", url)
}

/** Answers with a whole message, as a server that does not stream. */
fun HttpExchange.say(text: String) = reply(200, """{"choices":[{"message":{"content":"$text"}}]}""")

/** A loopback model that calls one tool, and answers once it has the result or if it has no tools. */
fun Fixture.modelCalling(
    tool: String,
    argumentsJson: String = """{"text":"hi"}""",
    answer: String = "Done",
) = modelServer { request ->
    val arguments = argumentsJson.replace("\"", "\\\"")
    val call = """{"tool_calls":[{"id":"1","function":{"name":"$tool","arguments":"$arguments"}}]}"""
    val answers = """"role":"tool"""" in request || """"tools":""" !in request
    if (answers) say(answer) else reply(200, """{"choices":[{"message":$call}]}""")
}

/** A loopback model that answers whether it was sent this text. */
fun Fixture.modelLookingFor(text: String) = modelServer { say("${text in it}") }
