import SwiftUI

struct ModelScreen: View {
    @Bindable var settings: ModelSettings

    var body: some View {
        Form {
            Section("An OpenAI-compatible endpoint") {
                TextField("Base URL, ending in /v1", text: $settings.fields.baseUrl)
                    .keyboardType(.URL)
                TextField("Model", text: $settings.fields.modelId)
                SecureField("API key", text: $settings.fields.apiKey)
            }
            if settings.hasDeviceModel {
                Text("Without a base URL, Apple's model answers on this device.")
                    .foregroundStyle(.secondary)
            }
            Button("Save") { Task { await settings.save() } }
            if !settings.status.isEmpty { Text(settings.status).foregroundStyle(.secondary) }
        }
        .textInputAutocapitalization(.never)
        .autocorrectionDisabled()
        .navigationTitle("Model")
    }
}
