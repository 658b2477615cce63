package dev.carpel.sample

import androidx.compose.runtime.mutableStateOf
import androidx.compose.ui.test.hasSetTextAction
import androidx.compose.ui.test.hasText
import androidx.compose.ui.test.isEnabled
import androidx.compose.ui.test.performTextInput
import dev.carpel.SecretStore
import dev.carpel.compose.Phone
import java.util.concurrent.ConcurrentHashMap

internal class Secrets : SecretStore {
    private val values = ConcurrentHashMap<String, String>()

    override suspend fun get(key: String) = values[key]

    override suspend fun set(
        key: String,
        value: String,
    ) = values.set(key, value)

    override suspend fun delete(key: String) {
        values -= key
    }
}

internal fun Phone.start(assistant: Assistant) {
    val place = mutableStateOf(Place.CHAT)
    show { AssistantScreen(assistant, place) }
}

internal fun Phone.type(text: String) = find(hasSetTextAction()).performTextInput(text)

internal fun Phone.say(text: String) {
    type(text)
    find(hasText("Send") and isEnabled())
    tap("Send")
}
