package dev.carpel

import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.async
import kotlinx.coroutines.cancel
import kotlinx.coroutines.cancelAndJoin
import kotlinx.coroutines.flow.filterNotNull
import kotlinx.coroutines.flow.first
import kotlinx.coroutines.job
import java.io.IOException
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertIs

class StateTest {
    @Test
    fun `events that are sent without waiting apply in order, even before the page has opened`() =
        scenario {
            val plugin = open().add(NOTES)
            val scope = CoroutineScope(Job())
            val typed = CompletableDeferred<PageController>()
            val page =
                PageController(scope) {
                    val page = typed.await()
                    plugin.openPage().also { page.send(PageEvent.Tap("submit")) }
                }
            val title = "0123456789".repeat(20)
            page.send(PageEvent.Tap("button_row/1"))
            for (length in 1..title.length) page.send(PageEvent.Input("field/title", title.take(length)))
            typed.complete(page)
            val cards =
                page.view
                    .filterNotNull()
                    .first { it.cards.isNotEmpty() }
                    .cards
            assertEquals(listOf(title), cards.map { it.title })
            scope.coroutineContext.job.cancelAndJoin()
        }

    @Test
    fun `a page that cannot open, and a pick that fails, say why`() =
        scenario {
            val carpel = open()
            val scope = CoroutineScope(Job())
            val missing = PageController(scope) { carpel.plugin("no.such").openPage() }
            assertContains(missing.failure.filterNotNull().first(), "no.such")

            val page = PageController(scope) { carpel.openMemories() }
            page.send { throw IOException("unreadable") }
            assertEquals("unreadable", page.failure.filterNotNull().first())
            page.send(PageEvent.Dismiss)
            page.failure.first { it == null }
            scope.cancel()
        }

    @Test
    fun `a prompt waits for its answer, and leaves with a cancelled call`() =
        scenario {
            val prompts = Prompts()
            val carpel = open(CarpelOptions(toolApprover = prompts, permissionMode = PermissionMode.ASK))
            carpel.add()

            fun call() = async { carpel.conversation("c1").call("echo", """{"text":"hi"}""") }

            suspend fun next() = assertIs<Prompt.ForTool>(prompts.waiting.first { it.isNotEmpty() }.single())

            for ((answer, code) in listOf(Approval.ALLOW to null, Approval.NOT_NOW to "not_approved")) {
                val result = call()
                next().answer(answer)
                assertEquals(code, result.await().errorCode)
            }
            val abandoned = call()
            assertEquals("echo", next().request.tool)
            abandoned.cancel()
            prompts.waiting.first { it.isEmpty() }
        }

    @Test
    fun `allowing a tool always answers its other calls, and no other tool's`() =
        scenario {
            val prompts = Prompts()
            val carpel = open(CarpelOptions(toolApprover = prompts, permissionMode = PermissionMode.ASK))
            carpel.add()
            val chat = carpel.conversation("c1")
            val (first, second, other) = listOf("echo", "echo", "fail").map { async { chat.call(it, "{}") } }
            val waiting = prompts.waiting.first { it.size == 3 }.filterIsInstance<Prompt.ForTool>()
            prompts.allowAlways(waiting.first { it.request.tool == "echo" }, carpel)
            assertEquals(listOf(null, null), listOf(first, second).map { it.await().errorCode })
            assertEquals(null, chat.call("echo", "{}").errorCode)
            waiting.single { it.request.tool == "fail" }.answer(Approval.DENY)
            assertEquals("not_approved", other.await().errorCode)
        }
}
