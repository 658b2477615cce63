import CarpelUI
import SwiftUI

/// A call as one row, which opens to its arguments and its result.
struct CallView: View {
    let row: CallRow
    @State private var isOpen = false

    var body: some View {
        DisclosureGroup(isExpanded: $isOpen) {
            // A result can be long, so it is laid out only when it is asked for.
            if isOpen {
                section("Arguments", row.arguments)
                section("Result", row.result)
            }
        } label: {
            HStack {
                mark.frame(width: 24).accessibilityHidden(true)
                Text(row.call.name).lineLimit(1).layoutPriority(1)
                Spacer()
                if case .running(let progress) = row.state, let fraction = progress?.fraction {
                    ProgressView(value: fraction).frame(width: 48)
                }
                Text(row.status).foregroundStyle(.secondary).lineLimit(1)
            }
            .foregroundStyle(Color.primary)
        }
        .font(.subheadline)
        .padding(12)
        .background(Color.secondary.opacity(0.08), in: RoundedRectangle(cornerRadius: 12))
    }

    @ViewBuilder
    private var mark: some View {
        switch row.state {
        case .running: ProgressView()
        case .done: Image(systemName: "checkmark.circle").foregroundStyle(.green)
        case .failed: Image(systemName: "exclamationmark.triangle").foregroundStyle(.red)
        case .unanswered: Image(systemName: "minus.circle").foregroundStyle(.secondary)
        }
    }

    @ViewBuilder
    private func section(_ title: String, _ details: [Detail]) -> some View {
        if !details.isEmpty {
            VStack(alignment: .leading, spacing: 2) {
                Text(title).font(.caption.bold()).padding(.top, 8)
                ForEach(details.indices, id: \.self) { place in line(details[place]) }
            }
            .frame(maxWidth: .infinity, alignment: .leading)
        }
    }

    private func line(_ detail: Detail) -> some View {
        HStack(alignment: .firstTextBaseline) {
            if !detail.label.isEmpty { Text(detail.label).foregroundStyle(.secondary) }
            Text(detail.value).textSelection(.enabled)
        }
        .font(.footnote)
        .padding(.leading, CGFloat(min(detail.depth, 6) * 12))
    }
}
