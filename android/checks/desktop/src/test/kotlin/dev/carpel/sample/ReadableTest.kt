package dev.carpel.sample

import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertNull

class ReadableTest {
    @Test
    fun `JSON becomes an outline, and what is not JSON is left alone`() {
        val json = parsed("""{"city":"Oslo","days":[{"rain":true},7],"wind":null,"tags":[]}""")
        val lines = "city: Oslo|days:|    1.|        rain: yes|    2. 7|wind: nothing|tags:|    nothing"
        assertEquals(lines, json?.outline()?.joinToString("|"))
        assertNull(parsed("""{"cut":"of…"""))
        assertNull(parsed("[".repeat(1_000_000)))
    }
}
