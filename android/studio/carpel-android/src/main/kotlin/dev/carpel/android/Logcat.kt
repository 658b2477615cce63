package dev.carpel.android

import android.util.Log
import dev.carpel.LogLevel
import dev.carpel.LogSink
import dev.carpel.setLogSink

internal object Logcat : LogSink {
    private var isInstalled = false

    /** The sink is the whole process's, so a later store must not take it back from the app. */
    @Synchronized
    fun installOnce() {
        if (!isInstalled) setLogSink(this, LogLevel.INFO)
        isInstalled = true
    }

    override fun log(
        level: LogLevel,
        tag: String,
        text: String,
    ) {
        val priority =
            when (level) {
                LogLevel.DEBUG -> Log.DEBUG
                LogLevel.INFO -> Log.INFO
                LogLevel.WARN -> Log.WARN
                LogLevel.ERROR -> Log.ERROR
            }
        Log.println(priority, tag, text)
    }
}
