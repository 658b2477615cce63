package dev.carpel

import java.nio.ByteBuffer
import kotlin.test.Test
import kotlin.test.assertEquals

class NumberTest {
    @Test
    fun `an unsigned number that is too large for its field becomes the largest that fits`() {
        fun allOnes() = ByteBuffer.wrap(ByteArray(12) { -1 })
        val usage = FfiConverterTypeTokenUsage.read(allOnes().putInt(4, 7))
        assertEquals(TokenUsage(Int.MAX_VALUE, 7, Int.MAX_VALUE), usage)
        val progress = FfiConverterTypeDownloadProgress.read(allOnes().put(8, 0))
        assertEquals(DownloadProgress(Long.MAX_VALUE, null), progress)
    }
}
