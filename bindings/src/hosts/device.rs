//! What a WebView page can ask of the device and the app.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use async_trait::async_trait;
use carpel::HostResult;

use super::App;
use crate::callback_mark::call_out;
use crate::convert::{Convert, enums, records};
use crate::error::HostError;

enums! {
    /// What a page wants the user to choose.
    enum PickKind: carpel::PickKind {
        /// One file of any type.
        File,
        /// One picture.
        Image,
        /// Any number of audio files.
        Audio,
    }
}

records! {
    /// A page's request for files.
    struct PickRequest: carpel::PickRequest {
        plugin_id: String,
        kind: PickKind,
        /// A larger file is refused, so stop reading there.
        max_bytes: i64,
    }

    /// A file that passes between a page and the user.
    struct UserFile: carpel::UserFile {
        /// Without a folder.
        name: String,
        bytes: Vec<u8>,
    }
}

/// The system's open and save dialogs. The user's choice is the consent.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait FilePicker: Send + Sync {
    /// Gives nothing if the user cancels.
    async fn pick(&self, request: PickRequest) -> Result<Vec<UserFile>, HostError>;
    /// Gives the name that it was saved under, unless the user cancels.
    async fn save(&self, plugin_id: String, file: UserFile) -> Result<Option<String>, HostError>;
}

#[async_trait]
impl carpel::FilePicker for App<dyn FilePicker> {
    async fn pick(&self, request: carpel::PickRequest) -> HostResult<Vec<carpel::UserFile>> {
        let files = call_out(self.0.pick(request.convert())).await?.into_iter();
        Ok(files.map(|file| carpel::UserFile::new(file.name, file.bytes)).collect())
    }

    async fn save(&self, plugin_id: String, file: carpel::UserFile) -> HostResult<Option<String>> {
        call_out(self.0.save(plugin_id, file.convert())).await
    }
}

/// Serves `Bridge.vibrate`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait Haptics: Send + Sync {
    /// For at most five seconds.
    async fn vibrate(&self, duration_ms: i64) -> Result<(), HostError>;
}

#[async_trait]
impl carpel::Haptics for App<dyn Haptics> {
    async fn vibrate(&self, time: Duration) -> HostResult<()> {
        call_out(self.0.vibrate(time.convert())).await
    }
}

/// Serves `Bridge.verifyFingerprint`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait UserVerifier: Send + Sync {
    /// Whether the user proved to be the device's owner.
    async fn verify(&self, plugin_id: String) -> Result<bool, HostError>;
}

#[async_trait]
impl carpel::UserVerifier for App<dyn UserVerifier> {
    async fn verify(&self, plugin_id: String) -> HostResult<bool> {
        call_out(self.0.verify(plugin_id)).await
    }
}

/// Serves `Bridge.getDeviceInfo`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait DeviceInfo: Send + Sync {
    /// What every page may know, such as `platform` and `model`. The page waits, so be quick.
    async fn describe(&self) -> Result<HashMap<String, String>, HostError>;
}

#[async_trait]
impl carpel::DeviceInfo for App<dyn DeviceInfo> {
    async fn describe(&self) -> HostResult<BTreeMap<String, String>> {
        Ok(call_out(self.0.describe()).await?.into_iter().collect())
    }
}

/// A second WebView that covers the screen. Pages reach it with the `overlay` grant.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait OverlayWindow: Send + Sync {
    /// Loads the URL in a WebView that is wired to the plugin's open page, as its first one is.
    /// Give the user a way out, and take it away when that page closes.
    async fn show(&self, plugin_id: String, url: String) -> Result<(), HostError>;
    async fn hide(&self, plugin_id: String) -> Result<(), HostError>;
}

#[async_trait]
impl carpel::OverlayWindow for App<dyn OverlayWindow> {
    async fn show(&self, plugin_id: String, url: String) -> HostResult<()> {
        call_out(self.0.show(plugin_id, url)).await
    }

    async fn hide(&self, plugin_id: String) -> HostResult<()> {
        call_out(self.0.hide(plugin_id)).await
    }
}

/// Serves `external.open` for HanaAgent pages.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait LinkOpener: Send + Sync {
    /// Gives whether the `http` or `https` link was opened. Show it to the user and ask first: a
    /// page needs no tap for this, and a link can carry data to a host that is not granted.
    async fn open_link(&self, plugin_id: String, url: String) -> Result<bool, HostError>;
}

#[async_trait]
impl carpel::LinkOpener for App<dyn LinkOpener> {
    async fn open_link(&self, plugin_id: String, url: String) -> HostResult<bool> {
        call_out(self.0.open_link(plugin_id, url)).await
    }
}

/// Serves `clipboard.writeText` for HanaAgent pages.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ClipboardWriter: Send + Sync {
    async fn write_text(&self, plugin_id: String, text: String) -> Result<(), HostError>;
}

#[async_trait]
impl carpel::ClipboardWriter for App<dyn ClipboardWriter> {
    async fn write_text(&self, plugin_id: String, text: String) -> HostResult<()> {
        call_out(self.0.write_text(plugin_id, text)).await
    }
}

/// One of the app's conversations, as a page sees it.
#[derive(uniffi::Record)]
pub(crate) struct ConversationSummary {
    /// The id that the app gives Carpel for it.
    id: String,
    title: String,
    #[uniffi(default = "")]
    assistant_id: String,
    /// Since 1970.
    #[uniffi(default = 0)]
    updated_at_ms: i64,
}

/// The app's conversations, for pages with the `conversation_chat` grant. Carpel keeps the private
/// ones from them.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait AppConversations: Send + Sync {
    /// The most recent first. A page gets at most 80.
    async fn list(&self) -> Result<Vec<ConversationSummary>, HostError>;
    /// Posts a plugin's text as the user, and gives the assistant's reply.
    async fn send(
        &self,
        plugin_id: String,
        conversation_id: String,
        text: String,
    ) -> Result<String, HostError>;
}

#[async_trait]
impl carpel::AppConversations for App<dyn AppConversations> {
    async fn list(&self) -> HostResult<Vec<carpel::ConversationSummary>> {
        let summaries = call_out(self.0.list()).await?.into_iter().map(|given| {
            let mut summary = carpel::ConversationSummary::default();
            (summary.id, summary.title) = (given.id, given.title);
            (summary.assistant_id, summary.updated_at_ms) =
                (given.assistant_id, given.updated_at_ms);
            summary
        });
        Ok(summaries.collect())
    }

    async fn send(
        &self,
        plugin_id: String,
        conversation_id: String,
        text: String,
    ) -> HostResult<String> {
        call_out(self.0.send(plugin_id, conversation_id, text)).await
    }
}
