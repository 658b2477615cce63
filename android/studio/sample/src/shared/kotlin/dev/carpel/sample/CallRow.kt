package dev.carpel.sample

import androidx.compose.foundation.background
import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.fillMaxHeight
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.height
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.progressSemantics
import androidx.compose.foundation.text.selection.SelectionContainer
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.remember
import androidx.compose.ui.Modifier
import androidx.compose.ui.text.style.TextOverflow
import androidx.compose.ui.unit.dp
import dev.carpel.ChatMessage
import dev.carpel.ChatToolCall
import kotlinx.serialization.json.JsonElement

// A result may run to megabytes.
private const val MOST_LINES = 200
private const val MOST_CHARS = 8000

/** One call, which opens to show its arguments and its result. [turn] is the call's own, while that runs. */
@Composable
internal fun CallRow(
    call: ChatToolCall,
    result: ChatMessage?,
    turn: RunningTurn?,
) = Surface(Modifier.fillMaxWidth(), MaterialTheme.shapes.medium, tonalElevation = 2.dp) {
    val (type, colors) = MaterialTheme.typography to MaterialTheme.colorScheme
    val arguments = remember(call) { parsed(call.argumentsJson) }
    val outcome = remember(result?.text) { result?.text?.let(::parsed) }
    val progress = turn?.progress?.get(call.id)?.takeIf { result == null }
    val (state, color) =
        when {
            result == null && turn != null -> "Running…" to colors.primary
            result == null -> "Unfinished" to colors.onSurfaceVariant
            result.errorCode != null || outcome?.reportsFailure == true -> "Failed" to colors.error
            else -> "Done" to colors.onSurfaceVariant
        }
    val detail =
        progress
            ?.message
            .orEmpty()
            .ifEmpty { arguments?.summary().orEmpty() }
            .take(200)
    Column {
        Fold(
            heading = {
                Column(Modifier.weight(1f).padding(vertical = 8.dp)) {
                    Text(call.name, style = type.labelLarge, maxLines = 1, overflow = TextOverflow.Ellipsis)
                    if (detail.isNotEmpty()) Note(detail, maxLines = 1)
                }
                Text(state, color = color, style = type.labelMedium)
            },
            inset = 12.dp,
        ) {
            Column(Modifier.padding(bottom = 12.dp), Arrangement.spacedBy(4.dp)) {
                Section("Arguments", arguments, call.argumentsJson)
                if (result != null) Section("Result", outcome, result.text)
            }
        }
        progress?.fraction?.let { ProgressBar(it.toFloat()) }
    }
}

@Composable
private fun Section(
    title: String,
    json: JsonElement?,
    text: String,
) {
    val shown =
        remember(text) {
            val lines = (json?.outline() ?: text.lineSequence()).take(MOST_LINES + 1).toList()
            val start = lines.take(MOST_LINES).joinToString("\n")
            if (lines.size > MOST_LINES || start.length > MOST_CHARS) start.take(MOST_CHARS) + "…" else start
        }
    Text(title, color = MaterialTheme.colorScheme.primary, style = MaterialTheme.typography.labelMedium)
    SelectionContainer { Text(shown, style = MaterialTheme.typography.bodySmall) }
}

// Material's own has another signature in each version of Compose.
@Composable
private fun ProgressBar(fraction: Float) {
    val colors = MaterialTheme.colorScheme
    Box(
        Modifier
            .fillMaxWidth()
            .height(4.dp)
            .background(colors.surfaceVariant)
            .progressSemantics(fraction),
    ) {
        Box(Modifier.fillMaxWidth(fraction).fillMaxHeight().background(colors.primary))
    }
}
