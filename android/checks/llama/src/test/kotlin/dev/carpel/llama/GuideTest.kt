package dev.carpel.llama

import java.io.File
import kotlin.test.Test
import kotlin.test.assertTrue

class GuideTest {
    @Test
    fun `the guide shows the class that is run`() {
        val source = File("src/main/kotlin/dev/carpel/llama/LlamaCppModel.kt").readText()
        val guide = File(System.getProperty("carpel.repository"), "docs/android.md").readText()
        assertTrue(source.substring(source.indexOf("class ")) in guide, "docs/android.md has another LlamaCppModel")
    }
}
