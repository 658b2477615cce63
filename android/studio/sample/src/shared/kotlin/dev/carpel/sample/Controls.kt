package dev.carpel.sample

import androidx.compose.foundation.clickable
import androidx.compose.foundation.layout.Arrangement
import androidx.compose.foundation.layout.Box
import androidx.compose.foundation.layout.Column
import androidx.compose.foundation.layout.Row
import androidx.compose.foundation.layout.RowScope
import androidx.compose.foundation.layout.heightIn
import androidx.compose.foundation.layout.padding
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.saveable.rememberSaveable
import androidx.compose.runtime.setValue
import androidx.compose.ui.Alignment
import androidx.compose.ui.Modifier
import androidx.compose.ui.draw.rotate
import androidx.compose.ui.semantics.Role
import androidx.compose.ui.semantics.clearAndSetSemantics
import androidx.compose.ui.text.style.TextOverflow
import androidx.compose.ui.unit.Dp
import androidx.compose.ui.unit.dp

/** Small print. */
@Composable
internal fun Note(
    text: String,
    maxLines: Int = Int.MAX_VALUE,
) = Text(
    text,
    color = MaterialTheme.colorScheme.onSurfaceVariant,
    style = MaterialTheme.typography.bodySmall,
    maxLines = maxLines,
    overflow = TextOverflow.Ellipsis,
)

/** Takes less room between messages than a `TextButton`. Compose still widens what a finger can hit. */
@Composable
internal fun SmallButton(
    label: String,
    onClick: () -> Unit,
) = Text(
    label,
    Modifier.clickable(role = Role.Button, onClick = onClick).padding(4.dp),
    color = MaterialTheme.colorScheme.primary,
    style = MaterialTheme.typography.labelMedium,
)

/** A heading that a tap opens and closes. */
@Composable
internal fun Fold(
    heading: @Composable RowScope.() -> Unit,
    inset: Dp = 4.dp,
    content: @Composable () -> Unit,
) = Column {
    var isOpen by rememberSaveable { mutableStateOf(false) }
    Row(
        Modifier
            .clickable(onClickLabel = if (isOpen) "Close" else "Open") { isOpen = !isOpen }
            .heightIn(min = 32.dp)
            .padding(horizontal = inset),
        Arrangement.spacedBy(8.dp),
        Alignment.CenterVertically,
    ) {
        heading()
        val arrow = Modifier.rotate(if (isOpen) 90f else 0f).clearAndSetSemantics {}
        Text("›", arrow, MaterialTheme.colorScheme.onSurfaceVariant)
    }
    if (isOpen) Box(Modifier.padding(horizontal = inset)) { content() }
}
