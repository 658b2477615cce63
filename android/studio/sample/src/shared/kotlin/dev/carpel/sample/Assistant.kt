package dev.carpel.sample

import androidx.compose.runtime.Composable
import androidx.compose.runtime.MutableState
import dev.carpel.Carpel
import dev.carpel.Prompts
import dev.carpel.UserFile
import dev.carpel.compose.PageScreen
import dev.carpel.compose.PluginsScreen
import dev.carpel.compose.PromptDialog

/** What the app keeps for as long as its process lives. */
class Assistant(
    val carpel: Carpel,
    val prompts: Prompts,
    val chat: Chat,
    val marketplace: String? = null,
    /** Null if the user cancels. */
    val pickPicture: suspend () -> UserFile? = { null },
)

enum class Place { CHAT, TOOLS, INVENTORY, PLUGINS }

@Composable
fun AssistantScreen(
    assistant: Assistant,
    place: MutableState<Place>,
) {
    val back = { place.value = Place.CHAT }
    when (place.value) {
        Place.CHAT -> ChatScreen(assistant.chat, assistant.pickPicture) { place.value = it }
        Place.TOOLS -> ToolsScreen(assistant.chat) { place.value = it }
        Place.INVENTORY -> PageScreen({ place.value = Place.TOOLS }, open = assistant.chat.conversation::openInventory)
        Place.PLUGINS -> PluginsScreen(assistant.carpel, marketplace = assistant.marketplace, onLeave = back)
    }
    PromptDialog(assistant.prompts, assistant.carpel)
}
