package dev.carpel.sample

import dev.carpel.ChatMessage
import dev.carpel.ChatRole
import dev.carpel.ToolProgress
import dev.carpel.TurnEvent

/** What a turn's events have told so far that the history does not. */
data class RunningTurn(
    /** The sequence number of the last message from before the turn. */
    val after: Long,
    /** The sequence numbers of the answer that the turn writes again. */
    val replaces: Set<Long>,
    val text: String = "",
    val reasoning: String = "",
    val startedCalls: Set<String> = emptySet(),
    val endedCalls: Set<String> = emptySet(),
    /** Each call's latest report, by its id. */
    val progress: Map<String, ToolProgress> = emptyMap(),
    val retry: TurnEvent.Retrying? = null,
) {
    val isSilent get() = text.isBlank() && reasoning.isBlank() && retry == null && startedCalls == endedCalls

    fun with(event: TurnEvent) =
        when (event) {
            is TurnEvent.Text -> copy(text = text + event.text, retry = null)
            is TurnEvent.TextWithdrawn -> copy(text = "")
            is TurnEvent.Reasoning -> copy(reasoning = reasoning + event.text, retry = null)
            is TurnEvent.CallStarted -> copy(text = "", reasoning = "", retry = null).withCall(event.call.id)
            is TurnEvent.CallProgress -> copy(progress = progress + (event.progress.callId to event.progress))
            is TurnEvent.CallEnded -> copy(endedCalls = endedCalls + event.result.callId)
            is TurnEvent.Retrying -> copy(retry = event)
            else -> this
        }

    /** The history can be ahead of the events, and then has the reply that [text] is the start of. */
    fun isStoredIn(history: List<ChatMessage>) =
        history.takeLastWhile { it.sequence > after }.any { reply ->
            reply.role == ChatRole.ASSISTANT && reply.toolCalls.none { it.id in startedCalls }
        }

    private fun withCall(id: String) = copy(startedCalls = startedCalls + id)
}
