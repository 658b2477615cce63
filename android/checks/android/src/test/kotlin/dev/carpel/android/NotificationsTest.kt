package dev.carpel.android

import android.Manifest.permission.POST_NOTIFICATIONS
import android.app.ActivityManager.RunningAppProcessInfo
import android.app.Notification
import android.app.NotificationChannel
import android.app.NotificationManager
import android.content.ComponentName
import android.content.Intent
import android.content.IntentFilter
import dev.carpel.Carpel
import dev.carpel.CarpelLimits
import dev.carpel.CarpelOptions
import dev.carpel.JOURNAL
import dev.carpel.PROBE
import dev.carpel.Plugin
import dev.carpel.notifying
import dev.carpel.until
import kotlinx.coroutines.async
import org.junit.runner.RunWith
import org.robolectric.RobolectricTestRunner
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Config
import kotlin.test.Test
import kotlin.test.assertEquals
import kotlin.test.assertFalse
import kotlin.test.assertNull
import kotlin.test.assertTrue
import kotlin.time.Duration.Companion.days

private val TestDevice.manager get() = app.service<NotificationManager>()

private val TestDevice.titles
    get() = shadowOf(manager).allNotifications.map { it.extras.getString(Notification.EXTRA_TITLE) }

private suspend fun Plugin.send(
    title: String,
    tag: String = "",
) = call("echo", """{"text":{"title":"$title","body":"It is ready","tag":"$tag"}}""")

private suspend fun TestDevice.addSender(): Plugin {
    declare(POST_NOTIFICATIONS, targetSdk = 33)
    val options = CarpelOptions(notifier = SystemNotifier(app), limits = CarpelLimits(notificationsPerHour = 99))
    return open(options = options).add(PROBE, ::notifying).apply { grant("notification") }
}

private suspend fun TestDevice.answerPermission(isAllowed: Boolean) =
    answerPermission(POST_NOTIFICATIONS, isAllowed) { shadowOf(manager).setNotificationsEnabled(isAllowed) }

private fun TestDevice.addLauncher(): ComponentName {
    val launcher = ComponentName(app.packageName, "Main")
    shadowOf(app.packageManager).addActivityIfNotPresent(launcher)
    val filter = IntentFilter(Intent.ACTION_MAIN).apply { addCategory(Intent.CATEGORY_LAUNCHER) }
    shadowOf(app.packageManager).addIntentFilterForActivity(launcher, filter)
    return launcher
}

@RunWith(RobolectricTestRunner::class)
class NotificationsTest {
    @Test
    fun `a notification names its plugin, is replaced by its tag, and gives the plugin's id when tapped`() =
        onDevice {
            val launcher = addLauncher()
            shadowOf(app).grantPermissions(POST_NOTIFICATIONS)
            val plugin = addSender()
            assertEquals(listOf("true", "true"), listOf("Brewing", "Tea").map { plugin.send(it, "tea") })
            assertEquals(listOf("Probe: Tea"), titles)
            val shown = shadowOf(manager).allNotifications.single()
            assertEquals("It is ready", shown.extras.getString(Notification.EXTRA_BIG_TEXT))

            val tap = shadowOf(shown.contentIntent).savedIntent
            assertEquals(launcher to "test.probe", tap.component to SystemNotifier.pluginIdOf(tap))
            assertNull(SystemNotifier.pluginIdOf(tap.addFlags(Intent.FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY)))
            assertNull(SystemNotifier.pluginIdOf(Intent()))

            manager.notify(1, Notification.Builder(app, "own").setContentTitle("The app's own").build())
            repeat(22) { plugin.send("More") }
            assertEquals(21, titles.size)
            assertTrue("The app's own" in titles)

            manager.createNotificationChannel(
                NotificationChannel(shown.channelId, "Muted", NotificationManager.IMPORTANCE_NONE),
            )
            assertEquals("false", plugin.send("Muted"))
        }

    @Test
    fun `notifications in two profiles stand side by side, name their profile, and go when it is deleted`() =
        onDevice {
            addLauncher()
            shadowOf(app).grantPermissions(POST_NOTIFICATIONS)
            addSender().send("Home", "tea")
            val work = Carpel.open(app, "work", CarpelOptions(notifier = SystemNotifier(app)))
            work.add(PROBE, ::notifying).apply { grant("notification") }.send("Work", "tea")
            val taps = shadowOf(manager).allNotifications.map { shadowOf(it.contentIntent).savedIntent }
            assertEquals(
                mapOf<String?, String?>("Probe: Home" to null, "Probe: Work" to "work"),
                titles.zip(taps.map(SystemNotifier::profileOf)).toMap(),
            )
            Carpel.deleteProfile(app, "work")
            assertEquals(listOf("Probe: Home"), titles)
        }

    @Test
    fun `the system's permission is asked for as soon as a plugin has the grant`() =
        onDevice {
            setImportance(RunningAppProcessInfo.IMPORTANCE_FOREGROUND)
            val plugin = addSender()
            answerPermission(isAllowed = true)
            assertEquals("true", plugin.send("Tea"))
        }

    @Test
    fun `the system's permission is never asked for in the background, nor after a refusal`() =
        onDevice {
            setImportance(RunningAppProcessInfo.IMPORTANCE_SERVICE)
            shadowOf(manager).setNotificationsEnabled(false)
            val plugin = addSender()
            assertEquals("false", plugin.send("Tea"))
            assertNull(shadowOf(app).peekNextStartedActivity())

            setImportance(RunningAppProcessInfo.IMPORTANCE_FOREGROUND)
            val sent = async { plugin.send("Tea") }
            answerPermission(isAllowed = false)
            assertEquals(listOf("false", "false"), listOf(sent.await(), plugin.send("Tea")))
            assertNull(shadowOf(app).peekNextStartedActivity())
            assertFalse("Probe: Tea" in titles)
        }

    @Test
    @Config(application = OwnerApp::class)
    fun `a schedule notifies from a wake-up`() =
        onDevice {
            setImportance(RunningAppProcessInfo.IMPORTANCE_SERVICE)
            with(fixture.open()) {
                add(JOURNAL) { it.replace("today }) => {", "today }) => { carpel.notify({ title: 'Morning' });") }
                    .grant("notification")
                shutdown()
            }
            val tomorrow = CarpelOptions(manualDelivery = true, clockOffsetMs = 1.days.inWholeMilliseconds)
            (app as OwnerApp).runtime = fixture.open(tomorrow.copy(notifier = SystemNotifier(app)))
            assertTrue(WakeUp(Profile(app, null), System.currentTimeMillis(), needsNetwork = false).run())
            assertEquals(listOf("Journal: Morning"), titles)
        }
}
