package dev.carpel

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.launch
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals

class TransportTest {
    /** Answers for `api.test` with what the test sends it, and hands other requests back. */
    private class Pipe :
        StreamingTransport,
        HttpBody {
        val chunks = Channel<String>()
        val disposed = CompletableDeferred<Unit>()

        override suspend fun start(request: HttpRequest) =
            if (request.url.startsWith("https://api.test/")) HttpStream(status = 200, body = this) else null

        override suspend fun chunk(): ByteArray? {
            val next = chunks.receiveCatching()
            next.exceptionOrNull()?.let { throw it }
            return next.getOrNull()?.toByteArray()
        }

        override fun dispose() {
            disposed.complete(Unit)
        }
    }

    private suspend fun Fixture.probeThrough(pipe: Pipe): Plugin =
        open(CarpelOptions(streamingTransport = pipe)).add().apply {
            saveSettings(mapOf("server" to "https://api.test"))
            grant("host:api.test")
        }

    private suspend fun Plugin.download() = call("download", """{"path":"/"}""")

    @Test
    fun `a body is pulled to its end, and another request is handed back`() =
        scenario {
            val pipe = Pipe()
            val plugin = probeThrough(pipe)
            launch {
                listOf("[1,", "", "2]").forEach { pipe.chunks.send(it) }
                pipe.chunks.close()
            }
            assertEquals("""{"answer":[1,2],"retries":2}""", plugin.download())
            pipe.disposed.await()

            plugin.saveSettings(mapOf("server" to serve { "3" }))
            plugin.grant("host:127.0.0.1")
            assertEquals("""{"answer":3,"retries":2}""", plugin.download())
        }

    @Test
    fun `cancelling a call disposes of its body`() =
        scenario {
            val pipe = Pipe()
            val plugin = probeThrough(pipe)
            val call = launch { plugin.download() }
            pipe.chunks.send("[1,")
            call.cancel()
            pipe.disposed.await()
            assertEquals("null", plugin.call("echo"))
        }

    @Test
    fun `a body that throws fails its call`() =
        scenario {
            val pipe = Pipe()
            val plugin = probeThrough(pipe)
            pipe.chunks.close(IllegalStateException("the line dropped"))
            val error = failure { plugin.download() }
            assertEquals("host_failed", error.code)
            assertContains(error.reason, "the line dropped")
            pipe.disposed.await()
        }
}
