//! How a runtime is opened.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use crate::chat_options::ModelOptions;
use crate::convert::{Convert, duration, unsigned};
use crate::error::Result;
use crate::hosts::device::{
    AppConversations, ClipboardWriter, DeviceInfo, FilePicker, Haptics, LinkOpener, OverlayWindow,
    UserVerifier,
};
use crate::hosts::{
    App, AssistantModel, ChatModel, Embedder, GrantApprover, HttpTransport, ModelEndpoint,
    ModelResolver, MusicPlayer, PdfReader, PermissionMode, SecretStore, StreamingTransport,
    TokenCounter, ToolApprover,
};

/// What an app supplies and decides. Everything is optional.
#[derive(Default, uniffi::Record)]
pub(crate) struct CarpelOptions {
    /// Asks the user for grants. Without it, requests are denied and listed as pending.
    #[uniffi(default = None)]
    grant_approver: Option<Arc<dyn GrantApprover>>,
    /// Asks the user about a model's tool calls. Without it, those that need a yes are refused.
    #[uniffi(default = None)]
    tool_approver: Option<Arc<dyn ToolApprover>>,
    /// Which tool calls need a yes. The default is auto.
    #[uniffi(default = None)]
    permission_mode: Option<PermissionMode>,
    /// An OpenAI-compatible model, for a conversation's `send` and for `callAI`.
    #[uniffi(default = None)]
    chat_endpoint: Option<ModelEndpoint>,
    /// Answers `callAI` in place of any other model, and all else where there is no other.
    #[uniffi(default = None)]
    chat_model: Option<Arc<dyn ChatModel>>,
    /// Lets the memory bank recall by meaning.
    #[uniffi(default = None)]
    embedder: Option<Arc<dyn Embedder>>,
    /// An OpenAI-compatible `/embeddings`, for an app without an embedder of its own.
    #[uniffi(default = None)]
    embedding_endpoint: Option<ModelEndpoint>,
    /// Keeps secret settings. Without it, they are kept in Carpel's database.
    #[uniffi(default = None)]
    secrets: Option<Arc<dyn SecretStore>>,
    /// Resolves settings of type `model`.
    #[uniffi(default = None)]
    models: Option<Arc<dyn ModelResolver>>,
    /// Serves `musicPlayer`.
    #[uniffi(default = None)]
    music: Option<Arc<dyn MusicPlayer>>,
    /// Reads the PDFs that are picked in a page's forms.
    #[uniffi(default = None)]
    pdf_reader: Option<Arc<dyn PdfReader>>,
    /// Lets pages open and save the user's files.
    #[uniffi(default = None)]
    files: Option<Arc<dyn FilePicker>>,
    /// Lets pages vibrate the device.
    #[uniffi(default = None)]
    haptics: Option<Arc<dyn Haptics>>,
    /// Lets HanaAgent pages open links in the browser.
    #[uniffi(default = None)]
    links: Option<Arc<dyn LinkOpener>>,
    /// Lets HanaAgent pages copy text.
    #[uniffi(default = None)]
    clipboard: Option<Arc<dyn ClipboardWriter>>,
    /// Lets pages ask for a fingerprint or the like.
    #[uniffi(default = None)]
    user_verifier: Option<Arc<dyn UserVerifier>>,
    /// Tells pages about the device.
    #[uniffi(default = None)]
    device_info: Option<Arc<dyn DeviceInfo>>,
    /// Lets pages cover the screen.
    #[uniffi(default = None)]
    overlay: Option<Arc<dyn OverlayWindow>>,
    /// Lets pages list and post to the app's conversations.
    #[uniffi(default = None)]
    conversations: Option<Arc<dyn AppConversations>>,
    /// Replaces the built-in HTTP client.
    #[uniffi(default = None)]
    transport: Option<Arc<dyn HttpTransport>>,
    #[uniffi(default = None)]
    limits: Option<CarpelLimits>,
    /// The names of the app's own tools. No plugin's tool gets one of them.
    #[uniffi(default = [])]
    reserved_tool_names: Vec<String>,
    /// An `http` or `https` proxy for the built-in client.
    #[uniffi(default = None)]
    proxy: Option<String>,
    /// PEM certificates to trust besides Mozilla's roots.
    #[uniffi(default = None)]
    extra_roots_pem: Option<String>,
    /// The IANA name of the zone that schedules go by. The default is the system's.
    #[uniffi(default = None)]
    time_zone: Option<String>,
    /// Run hooks and schedules only within `deliverEvents` and `runDue`.
    #[uniffi(default = false)]
    manual_delivery: bool,
    /// Added to the system's clock for schedules, so that a test need not wait.
    #[uniffi(default = 0)]
    clock_offset_ms: i64,
    /// Is offered each request first, and may stream its response or hand it back.
    #[uniffi(default = None)]
    streaming_transport: Option<Arc<dyn StreamingTransport>>,
    /// Answers conversations, `callAI` and the bus, in place of the chat endpoint.
    #[uniffi(default = None)]
    assistant_model: Option<Arc<dyn AssistantModel>>,
    /// How the app's model or the chat endpoint is driven.
    #[uniffi(default = None)]
    model_options: Option<ModelOptions>,
    /// Counts tokens for a model that has no counter of its own, such as the chat endpoint's.
    #[uniffi(default = None)]
    token_counter: Option<Arc<dyn TokenCounter>>,
}

impl CarpelOptions {
    pub(crate) fn into_core(self) -> Result<carpel::Options> {
        let mut options = carpel::Options::default();
        let hosts = &mut options.hosts;
        hosts.grant_approver = self.grant_approver.map(|host| App::shared(host) as _);
        hosts.tool_approver = self.tool_approver.map(|host| App::shared(host) as _);
        hosts.chat_model = self.chat_model.map(|host| App::shared(host) as _);
        hosts.embedder = self.embedder.map(|host| App::shared(host) as _);
        hosts.files = self.files.map(|host| App::shared(host) as _);
        hosts.links = self.links.map(|host| App::shared(host) as _);
        hosts.clipboard = self.clipboard.map(|host| App::shared(host) as _);
        hosts.haptics = self.haptics.map(|host| App::shared(host) as _);
        hosts.user_verifier = self.user_verifier.map(|host| App::shared(host) as _);
        hosts.device_info = self.device_info.map(|host| App::shared(host) as _);
        hosts.overlay = self.overlay.map(|host| App::shared(host) as _);
        hosts.conversations = self.conversations.map(|host| App::shared(host) as _);
        hosts.secrets = self.secrets.map(|host| App::shared(host) as _);
        hosts.models = self.models.map(|host| App::shared(host) as _);
        hosts.music = self.music.map(|host| App::shared(host) as _);
        hosts.pdf_reader = self.pdf_reader.map(|host| App::shared(host) as _);
        hosts.transport = self.transport.map(|host| App::shared(host) as _);
        hosts.streaming_transport = self.streaming_transport.map(|host| App::shared(host) as _);
        hosts.assistant_model = self.assistant_model.map(|host| App::shared(host) as _);
        hosts.token_counter = self.token_counter.map(|host| App::shared(host) as _);
        if let Some(given) = self.model_options {
            options.model_options = given.into_core()?;
        }
        if let Some(limits) = self.limits {
            limits.apply(&mut options.limits)?;
        }
        options.reserved_tool_names = self.reserved_tool_names;
        options.proxy = self.proxy;
        options.extra_roots_pem = self.extra_roots_pem;
        options.permission_mode = self.permission_mode.map(Into::into).unwrap_or_default();
        options.chat_endpoint = self.chat_endpoint.map(Into::into);
        options.embedding_endpoint = self.embedding_endpoint.map(Into::into);
        options.time_zone = self.time_zone;
        options.manual_delivery = self.manual_delivery;
        options.clock = Some(Arc::new(move || {
            let now: i64 = UNIX_EPOCH.elapsed().unwrap_or_default().convert();
            now.saturating_add(self.clock_offset_ms)
        }));
        Ok(options)
    }
}

macro_rules! limits {
    ($($(#[$about:meta])* $field:ident = $convert:ident($limit:ident),)+) => {
        /// The bounds on packages and plugins. One that is left out keeps its default.
        #[derive(uniffi::Record)]
        pub(crate) struct CarpelLimits {
            $($(#[$about])* #[uniffi(default = None)] $field: Option<i64>,)+
        }

        impl CarpelLimits {
            fn apply(self, limits: &mut carpel::Limits) -> Result<()> {
                $(if let Some(value) = self.$field {
                    limits.$limit = $convert(concat!("the limit ", stringify!($limit)), value)?;
                })+
                Ok(())
            }
        }
    };
}

limits! {
    /// A package's ZIP file.
    zip_bytes = unsigned(zip_bytes),
    /// A package's files together, unpacked.
    unpacked_bytes = unsigned(unpacked_bytes),
    /// The number of files in a package.
    package_files = unsigned(package_files),
    /// A package's manifest.
    manifest_bytes = unsigned(manifest_bytes),
    /// One plugin's JavaScript heap.
    heap_bytes = unsigned(heap_bytes),
    /// All JavaScript heaps together.
    total_heap_bytes = unsigned(total_heap_bytes),
    /// The number of plugins that have a running engine.
    awake_plugins = unsigned(awake_plugins),
    /// How deeply arguments, results and stored values nest.
    json_depth = unsigned(json_depth),
    /// Evaluating a plugin's entry script.
    load_timeout_ms = duration(load_timeout),
    /// One tool call.
    tool_timeout_ms = duration(tool_timeout),
    /// How far the user can raise one plugin's tool timeout.
    max_tool_timeout_ms = duration(max_tool_timeout),
    /// One hook handler, or one timer that outlives its call.
    hook_timeout_ms = duration(hook_timeout),
    /// One `fetch`, with all its redirects.
    fetch_timeout_ms = duration(fetch_timeout),
    /// Downloading one package from a marketplace.
    download_timeout_ms = duration(download_timeout),
    /// How long a question to the user stays open.
    prompt_timeout_ms = duration(prompt_timeout),
    /// A response body, after decompression.
    response_bytes = unsigned(response_bytes),
    /// A call's arguments, its result, a request body and one stored value, each.
    value_bytes = unsigned(value_bytes),
    /// One plugin's stored keys and values together.
    data_bytes = unsigned(data_bytes),
    /// One message from a WebView page.
    bridge_bytes = unsigned(bridge_bytes),
    /// One plugin's files together.
    files_bytes = unsigned(files_bytes),
    /// The number of events waiting for one plugin.
    queued_events = unsigned(queued_events),
    /// The least time between two runs of a schedule.
    schedule_interval_ms = duration(schedule_interval),
    /// The longest that a model may be silent during a request.
    model_timeout_ms = duration(model_timeout),
    /// The number of audit entries of each kind kept for a plugin.
    audit_entries = unsigned(audit_entries),
    /// One memory, and one query to the memory bank.
    memory_bytes = unsigned(memory_bytes),
    /// One plugin's memories together.
    plugin_memory_bytes = unsigned(plugin_memory_bytes),
    /// The number of memories that one recall or search can ask for.
    memory_results = unsigned(memory_results),
    /// How long a recall waits for the embedder before it goes by words alone.
    recall_timeout_ms = duration(recall_timeout),
    /// Embedding one batch of memories.
    embedding_timeout_ms = duration(embedding_timeout),
    /// The number of log lines kept for a plugin.
    log_lines = unsigned(log_lines),
    /// One log line.
    log_line_bytes = unsigned(log_line_bytes),
}
