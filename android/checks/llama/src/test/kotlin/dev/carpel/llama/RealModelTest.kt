package dev.carpel.llama

import de.kherud.llama.LlamaModel
import de.kherud.llama.ModelParameters
import dev.carpel.CarpelLimits
import dev.carpel.CarpelOptions
import dev.carpel.NOTES
import dev.carpel.scenario
import java.io.File
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.minutes

private const val CONTEXT_TOKENS = 2048

// One busy core takes minutes over a prompt.
private val patience = 20.minutes

class RealModelTest {
    @Test
    fun `a model in this process puts the clementines in the notes`() =
        scenario(patience) {
            val path = System.getenv("CARPEL_MODEL").orEmpty()
            assertTrue(File(path).isFile, "CARPEL_MODEL must be the absolute path of a GGUF file, and is \"$path\"")
            val threads = System.getenv("CARPEL_MODEL_THREADS")?.toInt() ?: 1
            val parameters = ModelParameters().setModel(path).setCtxSize(CONTEXT_TOKENS).setThreads(threads)
            LlamaModel(parameters).use { llama ->
                val limits = CarpelLimits(modelTimeoutMs = patience.inWholeMilliseconds)
                val carpel = open(CarpelOptions(assistantModel = LlamaCppModel(llama, CONTEXT_TOKENS), limits = limits))
                val notes = carpel.add(NOTES)
                val chat = carpel.conversation("c1")
                val answer = chat.send("Make a note to buy clementines")
                for (message in chat.messages()) println("${message.role}: ${message.parts}")
                assertContains(notes.call("notes_list"), "clementines", ignoreCase = true)
                assertTrue(answer.isNotBlank())
            }
        }
}
