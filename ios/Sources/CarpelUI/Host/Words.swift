import CarpelKit
import Foundation

/// The few labels that the core does not supply, in its two languages.
struct Words: Sendable {
    /// A BCP 47 tag.
    let language: String

    private var code: String { String(language.lowercased().prefix { !"-_".contains($0) }) }

    func callAsFunction(_ english: String, _ chinese: String) -> String {
        code == "zh" ? chinese : english
    }

    var ok: String { self("OK", "好") }
    var cancel: String { self("Cancel", "取消") }
    var allow: String { self("Allow", "允许") }
    var alwaysAllow: String { self("Always Allow", "始终允许") }
    var refuse: String { self("Don’t Allow", "不允许") }
    var close: String { self("Close", "关闭") }
    var settings: String { self("Settings", "设置") }
    var toolSettings: String { self("Tool Settings", "工具设置") }

    func grant(_ name: String) -> String { describeGrant(name: name, language: language) }

    /// Nothing if it has none.
    func title(of info: SurfaceInfo) -> String? {
        let title = info.titles[code] ?? info.title
        return title.isEmpty ? nil : title
    }
}
