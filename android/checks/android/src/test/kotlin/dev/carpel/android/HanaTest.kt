package dev.carpel.android

import android.app.AlertDialog
import android.content.ClipboardManager
import android.content.Intent
import dev.carpel.CarpelOptions
import dev.carpel.ChatOptions
import dev.carpel.PermissionMode
import dev.carpel.PluginSurface
import dev.carpel.RELAY
import dev.carpel.hanaMessage
import dev.carpel.modelLookingFor
import dev.carpel.until
import kotlinx.coroutines.async
import kotlinx.coroutines.cancelAndJoin
import org.junit.runner.RunWith
import org.robolectric.RobolectricTestRunner
import org.robolectric.Shadows.shadowOf
import org.robolectric.shadows.ShadowAlertDialog
import java.io.File
import kotlin.test.Test
import kotlin.test.assertContains
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertNotNull
import kotlin.test.assertNull

private const val LINK = "https://example.test/a"

private suspend fun Shown.openLink() =
    post("parentMessage", hanaMessage("request", "external.open", """{"url":"$LINK"}"""))

private suspend fun Shown.copy() =
    post("parentMessage", hanaMessage("request", "clipboard.writeText", """{"text":"橘"}"""))

private suspend fun shownDialog(): AlertDialog {
    until { ShadowAlertDialog.getLatestAlertDialog()?.isShowing == true }
    return ShadowAlertDialog.getLatestAlertDialog()
}

@RunWith(RobolectricTestRunner::class)
class HanaTest {
    @Test
    fun `each surface comes from its route in the activity's theme, and a card asks for its size`() =
        onDevice {
            val plugin = open().add(RELAY)

            suspend fun Shown.html() = assertNotNull(load(Request(shadow.lastLoadedUrl, true))).data.reader().readText()
            assertContains(show(plugin).html(), "The page, light")
            assertContains(
                show(plugin, PluginSurface.Widget, android.R.style.Theme_Material).html(),
                "The widget, dark",
            )
            val card = show(plugin, PluginSurface.Card("/card"))
            assertContains(card.html(), "The card")
            card.post("parentMessage", hanaMessage("event", "ui.resize", """{"height":90}"""))
            until { card.states.any { it.height == 90 } }
        }

    @Test
    fun `links and the clipboard are off unless the app names them`() =
        onDevice {
            val page = show(open().add(RELAY))
            assertContains(page.openLink(), "HOST_ERROR")
            assertContains(page.copy(), "HOST_ERROR")
        }

    @Test
    fun `a page copies text, and its links open one at a time after a yes`() =
        onDevice {
            val page = show(open(DeviceFeature.LINKS, DeviceFeature.CLIPBOARD).add(RELAY))
            assertContains(page.copy(), """"written":true""")
            val clip = assertNotNull(app.service<ClipboardManager>().primaryClip)
            assertEquals("橘", clip.getItemAt(0).text)

            val refused = async { page.openLink() }
            assertEquals(LINK, shadowOf(shownDialog()).message)
            shownDialog().getButton(AlertDialog.BUTTON_NEGATIVE).performClick()
            assertContains(refused.await(), """"opened":false""")
            assertNull(shadowOf(app).nextStartedActivity)

            val accepted = async { page.openLink() }
            shownDialog().getButton(AlertDialog.BUTTON_POSITIVE).performClick()
            assertContains(accepted.await(), """"opened":true""")
            assertEquals(LINK, shadowOf(app).nextStartedActivity.dataString)

            val unanswered = async { page.openLink() }
            val dialog = shownDialog()
            assertContains(page.openLink(), """"opened":false""")
            page.showing.cancelAndJoin()
            assertFalse(dialog.isShowing)
            unanswered.cancel()
        }

    @Test
    fun `a staged file is saved where the user says`() =
        onDevice {
            val model = fixture.modelLookingFor("Which train?")
            val carpel = open(options = CarpelOptions(permissionMode = PermissionMode.ALLOW, chatEndpoint = model))
            carpel.add(RELAY)
            carpel.bus().setAssistant(ChatOptions())
            val result = carpel.conversation("c1").call("relay_plan", "{}")
            val target = document("out.txt", ByteArray(0))
            val saved = async { carpel.save(app, result.files.single()) }
            assertEquals("ticket.txt", answerWith(Intent().setData(target)).getStringExtra(Intent.EXTRA_TITLE))
            assertEquals("out.txt" to "Seat 12\n", saved.await() to File(target.path!!).readText())
        }
}
