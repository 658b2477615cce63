package dev.carpel.sample

import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.fillMaxWidth
import androidx.compose.foundation.rememberScrollState
import androidx.compose.foundation.text.KeyboardOptions
import androidx.compose.foundation.verticalScroll
import androidx.compose.material3.AlertDialog
import androidx.compose.material3.Button
import androidx.compose.material3.OutlinedButton
import androidx.compose.material3.OutlinedTextField
import androidx.compose.material3.Text
import androidx.compose.material3.TextButton
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.setValue
import androidx.compose.ui.Modifier
import androidx.compose.ui.text.input.KeyboardType
import androidx.compose.ui.text.input.PasswordVisualTransformation
import androidx.compose.ui.text.input.VisualTransformation
import androidx.compose.ui.unit.dp
import dev.carpel.ModelEndpoint

@Composable
internal fun ModelDialog(
    saved: ModelEndpoint?,
    onSave: (ModelEndpoint) -> Unit,
    /** Null if the app has no model of its own. */
    onUseOwn: (() -> Unit)?,
    onClose: () -> Unit,
) {
    var draft by remember { mutableStateOf(saved ?: ModelEndpoint("", "")) }
    val save = {
        onSave(ModelEndpoint(draft.modelId.trim(), draft.baseUrl.trim(), draft.apiKey.trim()))
        onClose()
    }
    AlertDialog(
        onDismissRequest = onClose,
        confirmButton = {
            Button(
                save,
                enabled = draft.baseUrl.isNotBlank() && draft.modelId.isNotBlank(),
            ) { Text("Save") }
        },
        dismissButton = { TextButton(onClose) { Text("Cancel") } },
        title = { Text("Model") },
        text = {
            Column(Modifier.verticalScroll(rememberScrollState()), Arrangement.spacedBy(8.dp)) {
                if (onUseOwn != null &&
                    saved == null
                ) {
                    Text("The model on this device answers, unless you name a server.")
                }
                if (onUseOwn != null && saved != null) {
                    val useOwn = {
                        onUseOwn()
                        onClose()
                    }
                    OutlinedButton(useOwn) { Text("Use the model on this device") }
                }
                Text(
                    "Any server that speaks OpenAI’s Chat Completions, such as http://10.0.2.2:11434/v1 from an emulator.",
                )
                Field("Base URL", draft.baseUrl, KeyboardType.Uri) { draft = draft.copy(baseUrl = it) }
                Field("Model name", draft.modelId, KeyboardType.Ascii) { draft = draft.copy(modelId = it) }
                Field("API key", draft.apiKey, KeyboardType.Password) { draft = draft.copy(apiKey = it) }
            }
        },
    )
}

@Composable
private fun Field(
    label: String,
    value: String,
    type: KeyboardType,
    onChange: (String) -> Unit,
) = OutlinedTextField(
    value,
    onChange,
    Modifier.fillMaxWidth(),
    label = { Text(label) },
    visualTransformation =
        if (type == KeyboardType.Password) PasswordVisualTransformation() else VisualTransformation.None,
    keyboardOptions = KeyboardOptions(keyboardType = type),
    singleLine = true,
)
