package dev.carpel.sample

import androidx.compose.material3.AlertDialog
import androidx.compose.material3.Button
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue

@Composable
internal fun EditDialog(
    text: String,
    onSend: (String) -> Unit,
    onClose: () -> Unit,
) {
    var draft by rememberSaveable { mutableStateOf(text) }
    val send = {
        onSend(draft)
        onClose()
    }
    AlertDialog(
        onDismissRequest = onClose,
        confirmButton = { Button(send, enabled = draft.isNotBlank()) { Text("Send again") } },
        dismissButton = { TextButton(onClose) { Text("Cancel") } },
        title = { Text("Edit your message") },
        text = {
            OutlinedTextField(
                draft,
                { draft = it },
                label = { Text("Message") },
                supportingText = { Text("All that follows it is erased. What tools did is not undone.") },
                maxLines = 8,
            )
        },
    )
}
