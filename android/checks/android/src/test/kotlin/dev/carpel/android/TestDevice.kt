package dev.carpel.android

import android.app.Activity
import android.app.Application
import android.content.Context
import android.content.Intent
import android.net.Uri
import android.os.Looper
import dev.carpel.Carpel
import dev.carpel.CarpelOptions
import dev.carpel.Fixture
import dev.carpel.scenario
import dev.carpel.until
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Job
import kotlinx.coroutines.cancel
import kotlinx.coroutines.launch
import kotlinx.coroutines.withTimeout
import org.robolectric.Robolectric
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import java.io.File
import java.util.concurrent.CopyOnWriteArraySet
import javax.crypto.KeyGenerator
import javax.crypto.SecretKey
import kotlin.time.Duration.Companion.minutes

internal class RecordedAlarm : Alarm {
    override fun set(
        context: Context,
        atMs: Long,
    ) {
        times += atMs
    }

    companion object {
        val times = CopyOnWriteArraySet<Long>()
    }
}

/** Robolectric has no Keystore, so tests give the key. */
fun newKey(): SecretKey = KeyGenerator.getInstance("AES").generateKey()

class TestDevice(
    val fixture: Fixture,
) : CoroutineScope by fixture {
    val app: Application = RuntimeEnvironment.getApplication()
    val opened = mutableListOf<Carpel>()

    suspend fun open(
        vararg features: DeviceFeature,
        options: CarpelOptions = CarpelOptions(),
    ) = Carpel.open(app, options, features.toSet()).also(opened::add)

    suspend fun Carpel.add(
        folder: String,
        edit: (String) -> String = { it },
    ) = with(fixture) { add(folder, edit) }

    fun activity(): Activity = Robolectric.buildActivity(Activity::class.java).setup().get()

    fun document(
        name: String,
        bytes: ByteArray,
    ): Uri = Uri.fromFile(File(fixture.folder, name).apply { writeBytes(bytes) })

    /** Plays the system's part for the next activity that is started for a result. Gives what was asked for. */
    suspend fun answerWith(result: Intent?): Intent {
        until { shadowOf(app).peekNextStartedActivity() != null }
        val helper =
            Robolectric
                .buildActivity(
                    ResultActivity::class.java,
                    shadowOf(app).nextStartedActivity,
                ).setup()
                .get()
        val asked = shadowOf(app).nextStartedActivity
        val code = if (result == null) Activity.RESULT_CANCELED else Activity.RESULT_OK
        shadowOf(helper).receiveResult(asked, code, result)
        until { helper.isFinishing }
        return asked
    }
}

/** Runs on the main thread, whose looper turns whenever the test is waiting. */
fun onDevice(body: suspend TestDevice.() -> Unit) =
    scenario {
        RecordedAlarm.times.clear()
        // Not a child: after a timeout, what runs on the main thread needs it in order to end.
        val looper =
            launch(Job()) {
                until { false.also { shadowOf(Looper.getMainLooper()).idle() } }
            }
        val device = TestDevice(this)
        try {
            device.body()
        } finally {
            device.opened.forEach { it.shutdown() }
            withTimeout(1.minutes) { until { SystemLink.latest == null && OpenPages.all.isEmpty() } }
            looper.cancel()
        }
    }
