package dev.carpel

/** A message that is only text, as for [Conversation.importMessages]. */
fun ModelMessage(
    role: ModelRole,
    text: String,
) = ModelMessage(role, listOf(MessagePart.Text(text)))

/** The message's text and JSON, as paragraphs. Its reasoning, pictures and calls are left out. */
val ModelMessage.text: String
    get() = parts.mapNotNull { (it as? MessagePart.Text)?.text ?: (it as? MessagePart.Json)?.json }.joinToString("\n\n")
