// Runs the guide's model class over llama.cpp. Nothing here is shipped.

plugins {
    alias(libs.plugins.kotlin.jvm)
}

dependencies {
    implementation(project(":carpel"))
    implementation(libs.llama)
    testImplementation(testFixtures(project(":carpel")))
    testImplementation(kotlin("test-junit"))
}

tasks.test {
    inputs.file(rootDir.resolveSibling("docs/android.md"))
    exclude("**/RealModelTest*")
}

val realModel by tasks.registering(Test::class) {
    description = "Has the GGUF model that CARPEL_MODEL names store a note, from inside the JVM."
    testClassesDirs = sourceSets["test"].output.classesDirs
    classpath = sourceSets["test"].runtimeClasspath
    include("**/RealModelTest*")
    doNotTrackState("The model is outside the build")
    testLogging.showStandardStreams = true
}
