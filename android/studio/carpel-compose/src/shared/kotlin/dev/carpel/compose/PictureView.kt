package dev.carpel.compose

import androidx.compose.foundation.Image
import androidx.compose.foundation.layout.aspectRatio
import androidx.compose.material3.MaterialTheme
import androidx.compose.material3.Text
import androidx.compose.runtime.Composable
import androidx.compose.runtime.LaunchedEffect
import androidx.compose.runtime.getValue
import androidx.compose.runtime.mutableStateOf
import androidx.compose.runtime.remember
import androidx.compose.runtime.setValue
import androidx.compose.ui.Modifier
import androidx.compose.ui.draw.clip
import androidx.compose.ui.graphics.ImageBitmap
import dev.carpel.MessagePart
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.withContext

/** Draws a picture from a message or a tool's result, as large as [modifier] allows. */
@Composable
fun PictureView(
    picture: MessagePart.Image,
    modifier: Modifier = Modifier,
) {
    val (words, platform) = words() to rememberPlatform()
    // Each reading of a history has new arrays, so the old bitmap stays until the next is ready.
    var bitmap by remember { mutableStateOf<ImageBitmap?>(null) }
    var isUnreadable by remember { mutableStateOf(false) }
    LaunchedEffect(picture.data) {
        bitmap = withContext(Dispatchers.Default) { platform.decode(picture.data) }
        isUnreadable = bitmap == null
    }
    bitmap?.let {
        // A plugin chooses the shape, and a sliver must not fill the chat.
        val shape = (it.width.toFloat() / it.height).coerceIn(0.25f, 4f)
        Image(it, words.picture, modifier.aspectRatio(shape).clip(MaterialTheme.shapes.medium))
    }
    if (isUnreadable) Text(words.unreadablePicture, modifier, style = MaterialTheme.typography.bodySmall)
}
