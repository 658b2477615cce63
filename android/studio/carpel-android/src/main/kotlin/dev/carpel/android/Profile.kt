package dev.carpel.android

import android.app.Application
import android.content.Context
import dev.carpel.Carpel
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.sync.withLock
import kotlinx.coroutines.withContext
import java.io.File
import java.io.IOException

/** For an [Application] with named profiles to implement, as it implements [CarpelOwner] for the default one. */
interface CarpelProfileOwner {
    /** The same runtime each time for one [profile]. */
    suspend fun carpel(profile: String): Carpel
}

/**
 * Erases a named profile: its plugins, their data, secrets, notifications and WebView storage, and its conversations
 * and memories. Its runtime is shut down first, if it is open. A profile that does not exist is no error.
 */
suspend fun Carpel.Companion.deleteProfile(
    context: Context,
    profile: String,
) = Profile(context, profile).delete()

/** One store, with all that Android keeps for it. The default profile has no [name]. */
internal class Profile(
    context: Context,
    val name: String?,
) {
    init {
        require(name == null || name.matches(Regex("[A-Za-z0-9_.@-]{1,64}"))) {
            "A profile's name is 1 to 64 ASCII letters, digits or _ . @ -, and \"$name\" is not"
        }
    }

    val app = context.applicationContext as Application

    // Auto Backup would restore grants without their secrets, and drops an app that passes 25 MB.
    private val root get() = app.noBackupFilesDir.let { if (name == null) it else it.resolve("carpel-profile-$name") }

    val store: File get() = root.resolve("carpel")
    val secrets: File get() = root.resolve("carpel-secrets")
    val origins: File get() = root.resolve("carpel-origins")
    val isDeleted get() = !root.exists()

    /** Keeps an id that the whole app shares, such as a notification's tag, apart from other profiles'. */
    fun qualify(id: String) = if (name == null) id else "@$name/$id"

    suspend fun delete(): Unit =
        withContext(Dispatchers.IO) {
            WakeUp.oneAtATime.withLock {
                SystemLink.of(this@Profile).forEach { it.shutDown() }
                WebOrigins(this@Profile).eraseAll()
                SystemNotifier.withdrawAll(this@Profile)
                // Moved first, so that an interruption leaves no half of a store under this name.
                val bin = app.noBackupFilesDir.resolve("carpel-deleted").apply { deleteRecursively() }
                val isGone = (isDeleted || root.renameTo(bin)) && bin.deleteRecursively()
                if (!isGone) throw IOException("the profile $name cannot be deleted")
            }
        }
}
