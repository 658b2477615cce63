// A call's JSON, as lines for people.

package dev.carpel.sample

import kotlinx.serialization.json.Json
import kotlinx.serialization.json.JsonArray
import kotlinx.serialization.json.JsonElement
import kotlinx.serialization.json.JsonNull
import kotlinx.serialization.json.JsonObject
import kotlinx.serialization.json.JsonPrimitive

private const val DEEPEST = 6

/** Null for text that is not JSON. A model can nest it past the stack, which this also catches. */
internal fun parsed(text: String): JsonElement? = runCatching { Json.parseToJsonElement(text) }.getOrNull()

/** By their format's custom, scripts report a failure as `{"success": false}`. */
internal val JsonElement.reportsFailure get() = (this as? JsonObject)?.get("success") == JsonPrimitive(false)

/** The plain values of an object, on one line. */
internal fun JsonElement.summary() =
    (this as? JsonObject)
        ?.values
        .orEmpty()
        .filterIsInstance<JsonPrimitive>()
        .joinToString(" · ") { it.words() }

/** One line for each value, indented under its name. */
internal fun JsonElement.outline(depth: Int = 0): Sequence<String> {
    val indent = "    ".repeat(depth)
    val members =
        when (this) {
            is JsonPrimitive -> return sequenceOf(indent + words())
            is JsonObject -> map { (name, value) -> "$name:" to value }
            is JsonArray -> mapIndexed { index, value -> "${index + 1}." to value }
        }
    if (members.isEmpty()) return sequenceOf("${indent}nothing")
    if (depth == DEEPEST) return sequenceOf("$indent…")
    return members.asSequence().flatMap { (label, value) ->
        if (value is JsonPrimitive) {
            sequenceOf("$indent$label ${value.words()}")
        } else {
            sequenceOf(indent + label) + value.outline(depth + 1)
        }
    }
}

private fun JsonPrimitive.words() =
    when {
        isString -> content
        this is JsonNull -> "nothing"
        content == "true" -> "yes"
        content == "false" -> "no"
        else -> content
    }
