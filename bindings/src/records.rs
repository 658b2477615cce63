//! What the core says about packages and plugins.

use crate::convert::{enums, records};
use crate::web_page::SurfaceInfo;

records! {
    /// What one version of a plugin is.
    struct PackageInfo: carpel::PackageInfo {
        /// Such as `com.example.weather`.
        id: String,
        name: String,
        description: String,
        version: String,
        /// As the manifest writes it. Nothing proves it.
        author: String,
        /// An emoji or a URL.
        icon: String,
        /// SHA-256 over the package's paths and files, in hex.
        digest: String,
        tools: Vec<ToolInfo>,
        settings: Vec<ConfigField>,
        /// The names of its skills.
        #[uniffi(default = [])]
        skills: Vec<String>,
        /// The names of its slash commands, as it declares them.
        #[uniffi(default = [])]
        commands: Vec<String>,
        /// The page that it has, if any.
        page: Option<PageKind>,
        /// It lists no hosts, so the user is asked about each one that it tries.
        asks_for_hosts: bool,
        /// The assistants that it suggests.
        agent_templates: Vec<AgentTemplate>,
        /// What is odd about the package, for its author.
        warnings: Vec<String>,
        /// A HanaAgent plugin's page and widget.
        #[uniffi(default = [])]
        surfaces: Vec<SurfaceInfo>,
    }

    /// An assistant that a plugin suggests. Carpel only hands it on.
    struct AgentTemplate: carpel::AgentTemplate {
        name: String,
        system_prompt: String,
        default_model: Option<String>,
        default_tools: Vec<String>,
    }

    /// A model provider that a plugin declares. Carpel only hands it on.
    struct ProviderInfo: carpel::ProviderInfo {
        id: String,
        name: String,
        /// All that its file exports, such as `defaultBaseUrl` and `capabilities`.
        declaration_json: String = declaration,
    }

    /// A tool that a plugin declares.
    struct ToolInfo: carpel::ToolInfo {
        /// Its name in the plugin.
        name: String,
        /// The unique name that models call it by. It is given at install.
        model_name: Option<String>,
        description: String,
        /// The JSON Schema of its arguments.
        parameters_json: String = parameters,
    }

    /// An installed plugin.
    struct PluginInfo: carpel::PluginInfo {
        /// The current version.
        current: PackageInfo = package,
        /// A disabled plugin offers no tools and runs no code.
        enabled: bool,
        /// The app bundles it.
        built_in: bool,
        /// The version that a rollback would bring back.
        previous_version: Option<String>,
        /// Only the conversations that attach it have it.
        #[uniffi(default = false)]
        is_pooled: bool,
        /// New code waits for the next open.
        #[uniffi(default = false)]
        is_cold: bool,
        #[uniffi(default = None)]
        waiting_version: Option<String>,
        tool_timeout_ms: i64,
        /// The size of its data store.
        data_bytes: i64,
        /// Since 1970.
        installed_at_ms: i64,
        /// When its code last changed, since 1970.
        updated_at_ms: i64,
        /// The model providers that it declares.
        providers: Vec<ProviderInfo>,
        /// Its development slot has taken its place, so it acts as if it were disabled.
        #[uniffi(default = false)]
        is_shadowed: bool,
    }

    /// What installing a package would do.
    struct InstallPreview: carpel::Preview {
        /// What the package is.
        offered: PackageInfo = package,
        action: InstallAction,
        /// The version that it would replace.
        installed_version: Option<String>,
        /// The author of that version. Packages are unsigned, so a change deserves the user's eye.
        installed_author: Option<String>,
        /// What it asks for, and would have.
        grants: Vec<String>,
        /// Those of `grants` that the installed version lacks.
        new_grants: Vec<String>,
        /// What it asks for, but the user has revoked. These stay revoked.
        withheld_grants: Vec<String>,
        inherits: Inherited,
        unpacked_bytes: i64,
    }

    /// What new code would take over from an earlier plugin with its id.
    struct Inherited: carpel::Inherited {
        data_bytes: i64,
        /// The names of the saved settings that are not secret.
        settings: Vec<String>,
        /// The names of the saved secrets.
        secrets: Vec<String>,
        /// The grants that the user gave beyond what a manifest asked for.
        grants: Vec<String>,
    }

    /// One setting that a plugin declares.
    struct ConfigField: carpel::ConfigField {
        /// The key in the plugin's `config`.
        name: String,
        kind: ConfigKind,
        label: String,
        description: Option<String>,
        /// The plugin expects a value. Calls go ahead without one.
        required: bool,
        /// The value goes to the secret store, and is masked in listings, logs and errors.
        secret: bool,
        /// The value until the user saves one.
        default_json: Option<String> = default,
        placeholder: Option<String>,
        /// The choices of a select.
        options: Vec<ConfigOption>,
        min: Option<f64>,
        max: Option<f64>,
    }

    /// One choice of a select.
    struct ConfigOption: carpel::ConfigOption {
        /// What the plugin gets.
        value: String,
        /// What the user sees.
        label: String,
    }

    /// What came of saving settings.
    struct SavedSettings: carpel::SavedSettings {
        /// `host:` grants for the URLs that were saved. They are pending: offer them to the user.
        offered_grants: Vec<String>,
    }

    /// One thing that a plugin may do, or has asked to.
    struct Grant: carpel::Grant {
        /// Such as `host:NAME`, `script:NAME`, `app:NAME`, `memory`, or a manifest's permission.
        name: String,
        state: GrantState,
        /// For `app:NAME`, the description that the app gave that ability, while it is set.
        #[uniffi(default = None)]
        description: Option<String>,
    }

    /// One line of a plugin's log, with its secrets masked.
    struct LogEntry: carpel::LogEntry {
        /// Rises with each line of this plugin, from 1.
        sequence: i64,
        /// Since 1970.
        time_ms: i64,
        level: LogLevel,
        text: String,
    }
}

/// A setting and its current value.
#[derive(Clone, Debug, uniffi::Record)]
pub(crate) struct Setting {
    pub field: ConfigField,
    /// The saved value, else the default, as a form shows it. A secret shows as `********`.
    pub value: Option<String>,
    pub is_saved: bool,
}

impl crate::convert::Convert<Setting> for carpel::Setting {
    fn convert(self) -> Setting {
        let text = |value: serde_json::Value| match value {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        };
        Setting {
            field: self.field.convert(),
            value: self.value.map(text),
            is_saved: self.is_saved,
        }
    }
}

enums! {
    /// How a package relates to the installed version.
    enum InstallAction: carpel::InstallAction {
        /// Nothing is installed under its id.
        Install,
        Upgrade,
        /// Its version is the same, or cannot be compared.
        Replace,
        Downgrade,
    }

    /// How a plugin's page is shown.
    enum PageKind: carpel::PageKind {
        /// As a view tree, from `openPage`.
        Native,
        /// In a WebView, from `openWebPage`.
        Web,
    }

    /// The type of a setting.
    enum ConfigKind: carpel::ConfigKind, else String {
        String,
        Multiline,
        Password,
        Number,
        Integer,
        Boolean,
        Select,
        /// A reference to one of the app's chat models.
        Model,
        /// A JSON object.
        Object,
        /// A JSON array.
        Array,
    }

    /// Where a grant stands.
    enum GrantState: carpel::GrantState {
        Granted,
        /// The user refused or revoked it, and is not asked again.
        Denied,
        /// The plugin wants it, and the user has not answered.
        Pending,
    }

    /// How serious a log line is.
    enum LogLevel: carpel::LogLevel {
        Debug,
        Info,
        Warn,
        Error,
    }

    /// The API that a tool list is for.
    enum ToolFormat: carpel::ToolFormat, else OpenAi {
        /// The `tools` of OpenAI's Chat Completions, and of the servers that copy it.
        OpenAi,
        /// The `tools` of Anthropic's Messages.
        Anthropic,
        /// The `functionDeclarations` of a Gemini tool.
        Gemini,
        /// The `tools` of MCP's `tools/list`.
        Mcp,
    }
}
