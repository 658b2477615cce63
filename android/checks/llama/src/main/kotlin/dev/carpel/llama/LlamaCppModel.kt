package dev.carpel.llama

import de.kherud.llama.InferenceParameters
import de.kherud.llama.LlamaModel
import dev.carpel.AssistantModel
import dev.carpel.ChatTemplate
import dev.carpel.ModelInfo
import dev.carpel.ModelOutput
import dev.carpel.ModelRequest
import dev.carpel.StopReason
import dev.carpel.TokenCounter

class LlamaCppModel(
    private val llama: LlamaModel,
    private val contextTokens: Int,
) : AssistantModel {
    override suspend fun describe() =
        ModelInfo(
            contextTokens = contextTokens,
            takesGrammar = true,
            // ChatML, as SmolLM2 and Qwen use it.
            template = ChatTemplate(),
            tokenCounter = TokenCounter { llama.encode(it).size },
        )

    override suspend fun generate(
        request: ModelRequest,
        output: ModelOutput,
    ) {
        val parameters = InferenceParameters(request.prompt).setCachePrompt(true)
        request.grammar?.let(parameters::setGrammar)
        request.maxTokens?.let(parameters::setNPredict)
        request.temperature?.let { parameters.setTemperature(it.toFloat()) }
        val tokens = llama.generate(parameters).iterator()
        var left = request.maxTokens ?: contextTokens
        while (tokens.hasNext()) {
            val isWanted = output.text(tokens.next().text)
            if (!isWanted) tokens.cancel()
            if (--left == 0) output.stop(StopReason.Length)
        }
    }
}
