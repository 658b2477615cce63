package dev.carpel.sample

import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.PaddingValues
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.Spacer
import androidx.compose.foundation.layout.fillMaxSize
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.layout.height
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.safeDrawingPadding
import androidx.compose.foundation.lazy.LazyColumn
import androidx.compose.foundation.lazy.items
import androidx.compose.material3.Button
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.OutlinedButton
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.unit.dp
import dev.carpel.UserFile

@Composable
fun ChatScreen(
    chat: Chat,
    pickPicture: suspend () -> UserFile?,
    go: (Place) -> Unit,
) = Surface(Modifier.fillMaxSize()) {
    // Read once, so that the list cannot change while it is being laid out.
    val state = chat.state.collectAsState().value
    var isChoosingModel by rememberSaveable { mutableStateOf(false) }
    var editing by rememberSaveable { mutableStateOf<Long?>(null) }
    val entries = remember(state.messages, state.turn?.replaces) { transcript(state.shownMessages) }
    Column(Modifier.safeDrawingPadding()) {
        Row(
            Modifier.heightIn(min = 60.dp).padding(start = 16.dp, end = 4.dp),
            verticalAlignment = Alignment.CenterVertically,
        ) {
            Text("Chat", Modifier.weight(1f), style = MaterialTheme.typography.titleLarge)
            TextButton({ chat.clear() }) { Text("Clear") }
            TextButton({ isChoosingModel = true }) { Text("Model") }
            TextButton({ go(Place.TOOLS) }) { Text("Tools") }
            TextButton({ go(Place.PLUGINS) }) { Text("Plugins") }
        }
        if (state.isOutdated) Outdated { chat.refreshTools() }
        // Reversed, and with a first item that never changes, so that it stays at the newest message.
        LazyColumn(
            Modifier.weight(1f).fillMaxWidth(),
            contentPadding = PaddingValues(horizontal = 16.dp),
            reverseLayout = true,
            verticalArrangement = Arrangement.spacedBy(10.dp, Alignment.Bottom),
        ) {
            item("end") { Spacer(Modifier.height(1.dp)) }
            if (state.canRegenerate) item { SmallButton("Regenerate", chat::regenerate) }
            state.error?.let { item { Text(it, color = MaterialTheme.colorScheme.error) } }
            if (!state.hasModel) item { Button({ isChoosingModel = true }) { Text("Choose a model to begin") } }
            if (state.canWake) item { OutlinedButton(chat::wake) { Text("Have the assistant answer") } }
            state.trim?.let(::describe)?.let { item { Note(it) } }
            state.turn?.retry?.let { item { Note(describe(it)) } }
            state.turn?.takeIf { !it.isStoredIn(state.messages) }?.let { item("reply") { UnfinishedReply(it) } }
            items(entries.asReversed(), key = { it.message.sequence }) { entry ->
                val edit = { editing = entry.message.sequence }
                Message(chat.carpel, entry, state.turn, edit.takeIf { state.canEdit(entry.message) })
            }
        }
        Composer(state, chat) { chat.attach(pickPicture) }
    }
    if (isChoosingModel) {
        val useOwn: () -> Unit = { chat.useOwnModel() }
        ModelDialog(state.endpoint, { chat.save(it) }, useOwn.takeIf { state.hasOwnModel }) { isChoosingModel = false }
    }
    state.messages.find { it.sequence == editing }?.let { message ->
        EditDialog(message.text, { chat.edit(message, it) }) { editing = null }
    }
}

@Composable
private fun Outdated(refresh: () -> Unit) =
    Surface(color = MaterialTheme.colorScheme.secondaryContainer) {
        Row(Modifier.padding(start = 16.dp, end = 4.dp), verticalAlignment = Alignment.CenterVertically) {
            val text = "This chat still has the tools that it began with."
            Text(text, Modifier.weight(1f), style = MaterialTheme.typography.bodySmall)
            TextButton(refresh) { Text("Refresh") }
        }
    }
