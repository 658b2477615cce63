import CarpelUI
import SwiftUI

struct LineView: View {
    let host: CarpelHost
    let line: ChatLine
    let edit: @MainActor () -> Void

    var body: some View {
        switch line.kind {
        case .user:
            HStack {
                Spacer()
                Button("Edit", systemImage: "pencil") { edit() }
                    .labelStyle(.iconOnly)
                    .foregroundStyle(.secondary)
                bubble(Color.accentColor)
            }
        case .command: bubble(Color.accentColor).frame(maxWidth: .infinity, alignment: .trailing)
        case .assistant: bubble(Color.secondary).frame(maxWidth: .infinity, alignment: .leading)
        case .reasoning: reasoning
        case .remark: Remark(text: line.text)
        case .call(let row): CallView(row: row)
        case .image(let bytes, let isUsers):
            PictureView(bytes: bytes)
                .frame(
                    maxWidth: .infinity, maxHeight: 240, alignment: isUsers ? .trailing : .leading)
        case .injected(let pluginId): card("From the plugin " + pluginId, color: .primary)
        case .card(let title, let label, let hasFailed):
            card(title, color: hasFailed ? .red : .primary, footnote: label)
        case .toolCard(let shown): ToolCardView(host: host, card: shown)
        case .file(let file): StagedFileView(host: host, file: file)
        }
    }

    private func bubble(_ color: Color) -> some View {
        Text(line.text)
            .textSelection(.enabled)
            .padding(12)
            .background(color.opacity(0.15), in: RoundedRectangle(cornerRadius: 16))
    }

    private var reasoning: some View {
        DisclosureGroup("Reasoning") {
            Text(line.text).textSelection(.enabled).frame(maxWidth: .infinity, alignment: .leading)
        }
        .font(.footnote)
        .foregroundStyle(.secondary)
    }

    /// What neither the user nor the model said.
    private func card(_ title: String, color: Color, footnote: String? = nil) -> some View {
        GroupBox(title) {
            VStack(alignment: .leading, spacing: 4) {
                if !line.text.isEmpty {
                    Text(line.text).foregroundStyle(color).textSelection(.enabled)
                }
                if let footnote { Text(footnote).font(.caption).foregroundStyle(.secondary) }
            }
            .frame(maxWidth: .infinity, alignment: .leading)
        }
    }
}

/// A word from the app about the chat.
struct Remark: View {
    let text: String

    var body: some View {
        Label(text, systemImage: "info.circle")
            .font(.caption)
            .foregroundStyle(.secondary)
            .frame(maxWidth: .infinity, alignment: .leading)
    }
}
