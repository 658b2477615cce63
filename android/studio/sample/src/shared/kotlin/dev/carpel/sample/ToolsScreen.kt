package dev.carpel.sample

import androidx.compose.foundation.horizontalScroll
import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.PaddingValues
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.fillMaxSize
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.layout.padding
import androidx.compose.foundation.layout.safeDrawingPadding
import androidx.compose.foundation.lazy.LazyColumn
import androidx.compose.foundation.lazy.items
import androidx.compose.foundation.rememberScrollState
import androidx.compose.material3.FilterChip
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Surface
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.collectAsState
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.semantics.contentDescription
import androidx.compose.ui.semantics.semantics
import androidx.compose.ui.unit.dp
import dev.carpel.ToolPolicy
import dev.carpel.ToolSetting

private val POLICIES =
    mapOf("Default" to null, "Off" to ToolPolicy.OFF, "Ask" to ToolPolicy.ASK, "Allow" to ToolPolicy.ALLOW)

/** Lets the user switch each of the chat's tools off, or have it always or never ask. */
@Composable
internal fun ToolsScreen(
    chat: Chat,
    go: (Place) -> Unit,
) = Surface(Modifier.fillMaxSize()) {
    val state = chat.state.collectAsState().value
    Column(Modifier.safeDrawingPadding()) {
        Row(
            Modifier.heightIn(min = 60.dp).padding(start = 16.dp, end = 4.dp),
            verticalAlignment = Alignment.CenterVertically,
        ) {
            Text("Tools", Modifier.weight(1f), style = MaterialTheme.typography.titleLarge)
            TextButton({ go(Place.INVENTORY) }) { Text("Skills and servers") }
            TextButton({ go(Place.CHAT) }) { Text("Chat") }
        }
        state.error?.let { Text(it, Modifier.padding(horizontal = 16.dp), MaterialTheme.colorScheme.error) }
        LazyColumn(contentPadding = PaddingValues(16.dp, 4.dp), verticalArrangement = Arrangement.spacedBy(12.dp)) {
            item {
                val rule = "By default, the assistant asks before a tool acts outside its plugin’s own data."
                Note(if (state.tools.isEmpty()) "This chat has no tools." else rule)
            }
            items(state.tools, key = { it.name }) { tool -> Tool(tool) { chat.setPolicy(tool, it) } }
        }
    }
}

@Composable
private fun Tool(
    tool: ToolSetting,
    onChoose: (ToolPolicy?) -> Unit,
) = Column {
    Text("${tool.name} · ${tool.pluginName}", style = MaterialTheme.typography.titleSmall)
    Note(tool.description, maxLines = 2)
    Row(Modifier.horizontalScroll(rememberScrollState()), Arrangement.spacedBy(8.dp)) {
        for ((label, policy) in POLICIES) {
            val named = Modifier.semantics { contentDescription = "$label: ${tool.name}" }
            FilterChip(tool.policy == policy, { onChoose(policy) }, { Text(label) }, named)
        }
    }
}
