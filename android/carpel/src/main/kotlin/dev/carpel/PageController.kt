package dev.carpel

import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.CompletableDeferred
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.SupervisorJob
import kotlinx.coroutines.flow.MutableStateFlow
import kotlinx.coroutines.flow.StateFlow
import kotlinx.coroutines.flow.asStateFlow
import kotlinx.coroutines.launch
import kotlinx.coroutines.sync.Mutex
import kotlinx.coroutines.sync.withLock

/**
 * Opens a page and turns it into state for a user interface. Cancelling [scope] leaves the page, and
 * stops its running actions.
 */
class PageController(
    scope: CoroutineScope,
    open: suspend () -> Page,
) {
    // One at a time, so that events reach the page in the order that they were sent.
    private val work = CoroutineScope(SupervisorJob(scope.coroutineContext[Job]) + Dispatchers.IO.limitedParallelism(1))
    private val page = CompletableDeferred<Page>(work.coroutineContext[Job])

    // A fair lock, or an event sent as the page opens would overtake those that wait for it.
    private val queue = Mutex()
    private val latestView = MutableStateFlow<PageView?>(null)
    private val latestFailure = MutableStateFlow<String?>(null)

    /** Null until the page has opened. */
    val view: StateFlow<PageView?> = latestView.asStateFlow()

    /** Why the page could not be opened or read, or a file be picked. The next event clears it. */
    val failure: StateFlow<String?> = latestFailure.asStateFlow()

    init {
        attempt {
            val opened = open().also(page::complete)
            // A view that cannot be read does not end the page: the next change tries again.
            updates(opened::watch) {}.collect { reporting { latestView.value = opened.view() } }
        }
    }

    /** Returns at once. The outcome comes in a later [view]. */
    fun send(event: PageEvent) = send { event }

    /** Sends the event that [ask] comes to, if any, such as a file that the user picks. */
    fun send(ask: suspend () -> PageEvent?) =
        attempt {
            val opened = queue.withLock { page.await() }
            val event = ask() ?: return@attempt
            latestFailure.value = null
            opened.send(event)
        }

    /** The bytes of a card's picture, or null if it cannot be had. */
    suspend fun picture(source: String): ByteArray? =
        try {
            page.await().picture(source)
        } catch (_: CarpelException) {
            null
        }

    private fun attempt(action: suspend () -> Unit) {
        work.launch { reporting(action) }
    }

    private suspend fun reporting(action: suspend () -> Unit) {
        try {
            action()
        } catch (cancelled: CancellationException) {
            throw cancelled
        } catch (failed: Exception) {
            latestFailure.value = failed.description
        }
    }
}
