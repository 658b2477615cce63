// The chat's words for what Carpel reports of a turn.

package dev.carpel.sample

import dev.carpel.ContextTrim
import dev.carpel.StopReason
import dev.carpel.TurnEvent

/** Null if nothing is left out. */
internal fun describe(trim: ContextTrim): String? {
    fun count(
        number: Int,
        what: String,
    ) = "$number $what${if (number == 1) "" else "s"}".takeIf { number > 0 }
    val missing =
        listOfNotNull(
            count(trim.droppedTurns, "early turn"),
            count(trim.shortenedResults, "long result")?.let { "the end of $it" },
            count(trim.omittedImages, "picture"),
            count(trim.omittedTools, "tool"),
        )
    return if (missing.isEmpty()) null else "Left out to suit the model: ${missing.joinToString()}."
}

internal fun describe(retry: TurnEvent.Retrying): String {
    val trouble = retry.failure.httpStatus?.let { "The server answered $it" } ?: "The server is out of reach"
    return "$trouble. Trying again in ${(retry.waitMs + 999) / 1000} s…"
}

internal fun describe(reason: StopReason) =
    when (reason) {
        StopReason.Complete -> "Finished."
        StopReason.Length -> "The reply reached its limit."
        StopReason.Filtered -> "The provider’s filter ended the reply."
        StopReason.Interrupted -> "Stopped."
        is StopReason.Other -> "The model stopped: ${reason.reason}"
    }
