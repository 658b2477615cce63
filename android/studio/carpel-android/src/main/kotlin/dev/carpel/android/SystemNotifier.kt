package dev.carpel.android

import android.app.Notification
import android.app.NotificationChannel
import android.app.NotificationManager
import android.app.PendingIntent
import android.content.Context
import android.content.Intent
import dev.carpel.Notifier
import dev.carpel.PluginNotification

/**
 * Shows plugins' notifications on a channel of their own. Set it as the `notifier` of [dev.carpel.CarpelOptions],
 * and add `POST_NOTIFICATIONS` to the app's manifest. [smallIcon] is the drawable for the status bar. A tap opens
 * the app's launcher activity with an intent for [pluginIdOf] and [profileOf].
 */
class SystemNotifier(
    context: Context,
    private val smallIcon: Int = android.R.drawable.ic_popup_reminder,
) : Notifier {
    private val app = context.applicationContext
    private val manager = app.service<NotificationManager>()
    internal val permission = RuntimePermission.toNotify(app)

    override suspend fun notify(notification: PluginNotification) = show(notification, Profile(app, null))

    /** This notifier for one profile, whose notifications neither replace another's nor lead to its plugins. */
    internal fun within(profile: Profile) = Notifier { show(it, profile) }

    private suspend fun show(
        notification: PluginNotification,
        profile: Profile,
    ): Boolean {
        val name = app.say("notifications.channel")
        manager.createNotificationChannel(NotificationChannel(CHANNEL, name, NotificationManager.IMPORTANCE_DEFAULT))
        permission.askOnce()
        val isMuted = manager.getNotificationChannel(CHANNEL)?.importance == NotificationManager.IMPORTANCE_NONE
        if (isMuted || !manager.areNotificationsEnabled()) return false

        val tag = TAG_PREFIX + profile.qualify(notification.id)
        manager.activeNotifications
            .filter { it.tag.orEmpty().startsWith(TAG_PREFIX) && it.tag != tag }
            .sortedByDescending { it.postTime }
            .drop(MOST_SHOWN - 1)
            .forEach { manager.cancel(it.tag, it.id) }
        manager.notify(tag, 0, build(notification).setContentIntent(tap(notification.pluginId, profile)).build())
        return true
    }

    private fun build(notification: PluginNotification) =
        Notification
            .Builder(app, CHANNEL)
            .setSmallIcon(smallIcon)
            // The name comes first, so that no title can push it out of sight.
            .setContentTitle("${notification.pluginName}: ${notification.title}")
            .setContentText(notification.body)
            .setStyle(Notification.BigTextStyle().bigText(notification.body))
            .setShowWhen(true)
            .setAutoCancel(true)

    private fun tap(
        pluginId: String,
        profile: Profile,
    ): PendingIntent? {
        val intent = app.packageManager.getLaunchIntentForPackage(app.packageName) ?: return null
        // The id is a category, since intents that differ only in their extras share one PendingIntent.
        intent.addCategory(TAG_PREFIX + pluginId)
        profile.name?.let { intent.addCategory(PROFILE_PREFIX + it) }
        // Without these, a running app comes to the front and never gets the intent.
        intent.addFlags(Intent.FLAG_ACTIVITY_CLEAR_TOP or Intent.FLAG_ACTIVITY_SINGLE_TOP)
        return PendingIntent.getActivity(app, 0, intent, PendingIntent.FLAG_IMMUTABLE)
    }

    companion object {
        private const val CHANNEL = "dev.carpel.notifications"
        private const val TAG_PREFIX = "dev.carpel.notification/"
        private const val PROFILE_PREFIX = "dev.carpel.profile/"

        // Android drops whatever an app posts beyond 50, so plugins must leave room for the app's own.
        private const val MOST_SHOWN = 20

        /**
         * The id of the plugin whose notification was tapped, from the intent of `onCreate` or `onNewIntent`.
         * Another app can forge the intent, and the plugin may have been removed, so use the id only to navigate.
         */
        fun pluginIdOf(intent: Intent): String? = categoryOf(intent, TAG_PREFIX)

        /** The name of that plugin's profile, or null for the default one. It can be forged in the same way. */
        fun profileOf(intent: Intent): String? = categoryOf(intent, PROFILE_PREFIX)

        internal fun withdrawAll(profile: Profile) {
            val manager = profile.app.service<NotificationManager>()
            manager.activeNotifications
                .filter { it.tag.orEmpty().startsWith(TAG_PREFIX + profile.qualify("")) }
                .forEach { manager.cancel(it.tag, it.id) }
        }

        private fun categoryOf(
            intent: Intent,
            prefix: String,
        ): String? {
            // The list of recent apps replays the intent that began the task.
            if (intent.flags and Intent.FLAG_ACTIVITY_LAUNCHED_FROM_HISTORY != 0) return null
            return intent.categories?.find { it.startsWith(prefix) }?.removePrefix(prefix)
        }
    }
}
