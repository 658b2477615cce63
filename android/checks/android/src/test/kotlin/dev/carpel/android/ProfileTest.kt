package dev.carpel.android

import android.webkit.CookieManager
import dev.carpel.Carpel
import dev.carpel.HABITS
import dev.carpel.LogLevel
import dev.carpel.PROBE
import dev.carpel.setLogSink
import dev.carpel.until
import org.junit.runner.RunWith
import org.robolectric.RobolectricTestRunner
import org.robolectric.shadows.ShadowDialog
import java.util.concurrent.ConcurrentLinkedQueue
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFailsWith
import kotlin.test.assertNull
import kotlin.test.assertTrue

private fun Shown.store() = apply { CookieManager.getInstance().setCookie(origin, "seen=1") }

private val Shown.hasStorage get() = CookieManager.getInstance().getCookie(origin) == "seen=1"

@RunWith(RobolectricTestRunner::class)
class ProfileTest {
    @Test
    fun `a purge in one store leaves the same plugin's WebView storage in the others`() =
        onDevice {
            val runtimes = listOf(open(), Carpel.open(app, "work"), Carpel.open(app, "guest"), fixture.open())
            val pages = runtimes.map { show(it.add(HABITS)).store() }
            for (purged in pages.take(2)) {
                purged.plugin.purge()
                until { !purged.hasStorage }
            }
            // This waits for all that the default profile would erase.
            WebOrigins(Profile(app, null)).erasePurged(runtimes.first())
            assertEquals(listOf(false, false, true, true), pages.map { it.hasStorage })
        }

    @Test
    fun `deleting a profile erases its store, secrets and WebView storage, and nothing of another's`() =
        onDevice {
            val key = newKey()
            val secrets = listOf(null, "work").map { KeystoreSecrets(Profile(app, it)) { key } }
            val pages = listOf(open(), Carpel.open(app, "work")).map { show(it.add(HABITS)).store() }
            secrets.forEach { it.set("token", "sesame") }

            repeat(2) { Carpel.deleteProfile(app, "work") }
            assertTrue(app.noBackupFilesDir.list()!!.none { "profile" in it || "deleted" in it })
            assertEquals(listOf(true, false), pages.map { it.hasStorage })
            assertEquals(listOf("sesame", null), secrets.map { it.get("token") })
            assertEquals(emptyList(), Carpel.open(app, "work").plugins())
            for (name in listOf("", "../carpel", "a/b", "x".repeat(65))) {
                assertFailsWith<IllegalArgumentException> { Carpel.deleteProfile(app, name) }
            }
        }

    @Test
    fun `opening another profile leaves the app's log sink in place`() =
        onDevice {
            open()
            val lines = ConcurrentLinkedQueue<String>()
            setLogSink({ _, _, text -> lines += text }, LogLevel.WARN)
            try {
                Carpel.open(app, "work").add(PROBE).call("echo", """{"text":"hello"}""")
                until { "[test.probe] hello" in lines }
            } finally {
                setLogSink(Logcat, LogLevel.INFO)
            }
        }

    @Test
    fun `a device feature serves the page of the profile that asks`() =
        onDevice {
            val runtimes = listOf("home", "work").map { Carpel.open(app, it, features = setOf(DeviceFeature.OVERLAY)) }
            val (home, work) = runtimes.map { show(it.add(HABITS).apply { grant("overlay") }) }
            assertNull(ShadowDialog.getLatestDialog())
            home.call("showOverlay", "<p>Rest</p>")
            work.call("hideOverlay")
            assertTrue(ShadowDialog.getLatestDialog().isShowing)
        }
}
