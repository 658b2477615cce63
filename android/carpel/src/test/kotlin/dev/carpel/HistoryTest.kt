package dev.carpel

import kotlinx.coroutines.flow.first
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertIs

class HistoryTest {
    /** Its model numbers its replies, and repeats the last message. */
    private suspend fun Fixture.chat(): Conversation {
        var replies = 0
        val model = ScriptedModel { text("${++replies}: ${it.messages.last().text}") }
        return open(CarpelOptions(assistantModel = model)).conversation("c1")
    }

    private suspend fun Conversation.texts() = messages().map { it.text }

    @Test
    fun `a history is imported, answered again, edited and cut`() =
        scenario {
            val chat = chat()
            val json = """[{"role":"user","content":"A"},{"role":"assistant","content":"B"}]"""
            chat.importMessages(messagesFromOpenAiJson(json))
            chat.send("C")
            chat.regenerate().answer()
            assertEquals(listOf("A", "B", "C", "2: C"), chat.texts())

            val (first, reply) = chat.messages().map { it.sequence }
            assertEquals("invalid_input", failure { chat.edit(reply, "D").answer() }.code)
            chat.edit(first, "D").answer()
            assertEquals(listOf("D", "3: D"), chat.texts())
            chat.truncate(chat.messages().last().sequence)
            assertEquals(listOf("D"), chat.texts())
        }

    @Test
    fun `a slash command is an event, unless commands are off`() =
        scenario {
            val chat = chat()
            assertEquals("help", assertIs<TurnEvent.Command>(chat.stream("/help").events().first()).card.command)
            assertEquals("1: /help", chat.send("/help", ChatOptions(slashCommands = false)))
        }

    @Test
    fun `pictures from the user and from a tool reach a model that takes them, and never as text`() =
        scenario {
            val png = byteArrayOf(0x89.toByte()) + "PNG and so on".toByteArray()
            val picture = MessagePart.Image("image/png", png)
            val model =
                ScriptedModel(ModelInfo(callsTools = true, takesImages = true)) {
                    if (it.endsWithResult) text("Alike") else toolCall("photo", "{}")
                }
            val carpel = open(CarpelOptions(assistantModel = model))
            carpel.addTool(AppTool("photo", "Takes a photo", isReadOnly = true)) { _, _ -> listOf(picture) }
            val chat = carpel.conversation("c1")

            fun List<MessagePart>.pictures() = filterIsInstance<MessagePart.Image>().map { it.data.toList() }

            fun sent() = model.requests.last().messages
            chat.stream("Compare", listOf(picture)).answer()
            assertEquals(List(2) { png.toList() }, sent().flatMap { it.parts }.pictures())
            assertEquals(List(2) { png.toList() }, chat.messages().flatMap { it.parts }.pictures())
            assertEquals("[image]", sent().last().text)

            val blind = ChatOptions(modelOptions = ModelOptions(takesImages = false))
            chat.regenerate(blind).answer()
            assertEquals(emptyList(), sent().flatMap { it.parts }.pictures())
            val fake = MessagePart.Image("image/png", "Text".toByteArray())
            assertContains(failure { chat.stream("And this?", listOf(fake)).answer() }.reason, "must be a picture")
        }
}
