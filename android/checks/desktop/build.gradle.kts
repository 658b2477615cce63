// Renders the screens in studio/ off screen with desktop Compose, over the real core.

plugins {
    alias(libs.plugins.kotlin.jvm)
    alias(libs.plugins.kotlin.compose)
}

val studio = rootDir.resolve("studio")

kotlin {
    sourceSets.test {
        kotlin.srcDirs(listOf("carpel-compose", "sample").map { studio.resolve("$it/src/shared/kotlin") })
    }
    compilerOptions.optIn.add("androidx.compose.ui.test.ExperimentalTestApi")
    // Chips were still experimental in this version.
    compilerOptions.optIn.add("androidx.compose.material3.ExperimentalMaterial3Api")
}

val system = if (System.getProperty("os.name").startsWith("Mac")) "macos" else "linux"
val processor = if (System.getProperty("os.arch") == "aarch64") "arm64" else "x64"

dependencies {
    testImplementation(testFixtures(project(":carpel")))
    testImplementation(kotlin("test-junit"))
    testImplementation(libs.coroutines.test)
    testImplementation(libs.desktop.material3)
    testImplementation(libs.desktop.test)
    testImplementation(libs.serialization.json)
    testImplementation(
        "org.jetbrains.compose.desktop:desktop-jvm-$system-$processor:${libs.versions.composeDesktop.get()}",
    )
}

tasks.test {
    systemProperty("java.awt.headless", true)
}
