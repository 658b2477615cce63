package dev.carpel.android

import android.app.Application
import android.content.Context
import dev.carpel.Carpel
import dev.carpel.CarpelOptions
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.withContext

internal const val TAG = "Carpel"

/** What plugins may use of the device. Each is off unless the app names it. */
enum class DeviceFeature {
    /** The system's open and save dialogs, for WebView pages and their downloads. */
    FILES,

    /** A player without a media session. */
    MUSIC,

    /** Needs the permission `VIBRATE`. */
    VIBRATION,

    /** Needs the permission `USE_BIOMETRIC`. */
    BIOMETRICS,

    /** The maker, the model and the Android version. */
    DEVICE_INFO,

    /** A page's countdown as a notification. Needs the permission `POST_NOTIFICATIONS`. */
    TIMER,

    /** A second page that covers the app's own window. */
    OVERLAY,

    /** Links in a native page's Markdown, and those that a HanaAgent page asks to open, each after the user's yes. */
    LINKS,

    /** Copying text from a HanaAgent page. No page can read the clipboard through it. */
    CLIPBOARD,
}

/** For an [Application] to implement, so that schedules run with its options when the system wakes it. */
interface CarpelOwner {
    /** The same runtime each time. */
    suspend fun carpel(): Carpel
}

/**
 * Opens the app's store of plugins and connects it to the system: secrets, Logcat, memory pressure, the time zone,
 * the network, the proxy and background schedules. Whatever [options] sets is left as it is, apart from `offline`.
 */
suspend fun Carpel.Companion.open(
    context: Context,
    options: CarpelOptions = CarpelOptions(),
    features: Set<DeviceFeature> = emptySet(),
): Carpel = Profile(context, null).open(options, features).carpel

/**
 * Opens a further store in the same way, such as one for each account, and creates it if need be. It shares no
 * plugins, secrets, WebView storage or wake-ups with any other. [profile] is 1 to 64 ASCII letters, digits or `_.@-`.
 */
suspend fun Carpel.Companion.open(
    context: Context,
    profile: String,
    options: CarpelOptions = CarpelOptions(),
    features: Set<DeviceFeature> = emptySet(),
): Carpel = Profile(context, profile).open(options, features).carpel

internal suspend fun Profile.open(
    options: CarpelOptions,
    features: Set<DeviceFeature>,
): SystemLink {
    val profile = this
    val pages = OpenPages(profile, notifiesOfCountdowns = DeviceFeature.TIMER in features)
    // Loading the native library reads the disk.
    val link =
        withContext(Dispatchers.IO) {
            Logcat.installOnce()
            val complete =
                options.withDevice(app, features, pages).copy(
                    secrets = options.secrets ?: KeystoreSecrets(profile),
                    signInBrowser = options.signInBrowser ?: SystemSignInBrowser(app),
                    notifier = options.notifier.let { if (it is SystemNotifier) it.within(profile) else it },
                    // Hooks and schedules that were left waiting start at once.
                    proxy = options.proxy ?: systemProxy(app),
                    offline = app.isOffline(),
                )
            SystemLink(profile, Carpel.open(store.path, complete), options, pages).apply { followTimeZone() }
        }
    // Only once nothing can cancel this: the link would keep a runtime alive that nobody could shut down.
    return link.apply { connect() }
}

private fun CarpelOptions.withDevice(
    app: Context,
    features: Set<DeviceFeature>,
    pages: OpenPages,
): CarpelOptions {
    fun <T> DeviceFeature.gives(host: () -> T) = if (this in features) host() else null
    return copy(
        files = files ?: DeviceFeature.FILES.gives { SystemFiles(app) },
        music = music ?: DeviceFeature.MUSIC.gives { SystemMusic(app, pages) },
        haptics = haptics ?: DeviceFeature.VIBRATION.gives { SystemHaptics(app) },
        userVerifier = userVerifier ?: DeviceFeature.BIOMETRICS.gives { SystemVerifier(app, pages) },
        deviceInfo = deviceInfo ?: DeviceFeature.DEVICE_INFO.gives { SystemInfo },
        overlay = overlay ?: DeviceFeature.OVERLAY.gives { pages },
        links = links ?: DeviceFeature.LINKS.gives { SystemLinkOpener(app, pages) },
        clipboard = clipboard ?: DeviceFeature.CLIPBOARD.gives { SystemClipboard(app, pages) },
    )
}
