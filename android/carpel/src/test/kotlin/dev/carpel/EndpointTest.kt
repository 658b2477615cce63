package dev.carpel

import kotlinx.coroutines.flow.onEach
import kotlinx.coroutines.flow.toList
import java.util.concurrent.CountDownLatch
import java.util.concurrent.atomic.AtomicInteger
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertIs

/** A model behind an OpenAI-compatible server. */
class EndpointTest {
    @Test
    fun `the first words arrive while the server is still writing`() =
        scenario {
            val heard = CountDownLatch(1)
            val endpoint =
                modelServer {
                    fun send(data: String) = responseBody.apply { write("data: $data\n\n".toByteArray()) }.flush()
                    responseHeaders.add("Content-Type", "text/event-stream")
                    sendResponseHeaders(200, 0)
                    send("""{"choices":[{"delta":{"content":"Good"}}]}""")
                    heard.await()
                    send("""{"choices":[{"delta":{"content":" day"},"finish_reason":"stop"}]}""")
                    send("""{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}""")
                    send("[DONE]")
                }
            val turn = open(CarpelOptions(chatEndpoint = endpoint)).conversation("c1").stream("Hello")
            val expected =
                listOf(
                    TurnEvent.Text("Good"),
                    TurnEvent.Text(" day"),
                    TurnEvent.Usage(TokenUsage(9, 2, 0)),
                    TurnEvent.Finished("Good day", StopReason.Complete),
                )
            try {
                assertEquals(expected, turn.events().onEach { heard.countDown() }.toList())
            } finally {
                heard.countDown()
            }
        }

    @Test
    fun `a busy server is asked again after its wait, and nothing is stored twice`() =
        scenario {
            val requests = AtomicInteger()
            val endpoint =
                modelServer {
                    responseHeaders.add("Retry-After", "0.02")
                    if (requests.incrementAndGet() == 2) say("Here") else reply(429, "Busy")
                }
            val carpel = open(CarpelOptions(chatEndpoint = endpoint))
            val chat = carpel.conversation("c1")
            val retry =
                assertIs<TurnEvent.Retrying>(
                    chat
                        .stream("Hello")
                        .events()
                        .toList()
                        .first(),
                )
            assertEquals(429 to 20L, retry.failure.httpStatus to retry.waitMs)
            assertEquals(listOf("Hello", "Here"), chat.messages().map { it.text })

            carpel.setModelOptions(ModelOptions(maxRetries = 3))
            assertEquals(429, failure { chat.send("Again") }.details.httpStatus)
            assertEquals(2 + 4, requests.get())
        }

    @Test
    fun `extra headers and fields are sent, and a refusal carries its status`() =
        scenario {
            val endpoint =
                modelServer { request ->
                    val isKnown = requestHeaders.getFirst("X-Key") == "sesame"
                    if (isKnown) say("${""""top_k":3""" in request}") else reply(401, """{"error":"Who is it?"}""")
                }
            val chat = open(CarpelOptions(chatEndpoint = endpoint)).conversation("c1")
            val refusal = failure { chat.send("Hello") }
            assertEquals(401, refusal.details.httpStatus)
            assertContains(refusal.reason, "Who is it?")

            val options = ModelOptions(headers = mapOf("X-Key" to "sesame"), bodyJson = """{"top_k":3}""")
            assertEquals("true", chat.send("Hello", ChatOptions(modelOptions = options)))
            assertEquals("ModelOptions with 1 headers", "$options")
        }

    @Test
    fun `tools go in the prompt on request, and the app's counter sets the budget`() =
        scenario {
            val options =
                CarpelOptions(
                    chatEndpoint = modelServer { say("${"notes_add" in it && """"tools":""" !in it}") },
                    modelOptions = ModelOptions(toolCalls = ToolCallMode.TEXT, contextTokens = 4096),
                    tokenCounter = TokenCounter { if ("dense" in it) 5000 else 1 },
                )
            val chat = open(options).apply { add(NOTES) }.conversation("c1")
            assertEquals("true", chat.send("Hello"))
            assertEquals("limit_exceeded", failure { chat.send("dense ".repeat(400)) }.code)
        }
}
