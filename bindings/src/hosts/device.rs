//! What a WebView page can ask of the device and the app.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use async_trait::async_trait;
use carpel::{ConversationSummary, HostResult, PickRequest, UserFile};

use super::{App, interfaces};
use crate::callback_mark::call_out;
use crate::convert::milliseconds;
use crate::error::HostError;

interfaces! {
    /// The system's open and save dialogs. The user's choice is the consent.
    trait FilePicker {
        /// Lets the user choose files. Gives nothing if the user cancels.
        async fn pick(&self, request: PickRequest) -> Result<Vec<UserFile>, HostError>;
        /// Offers a file for saving. Gives the name that it was saved under, unless the user
        /// cancels.
        async fn save(
            &self,
            plugin_id: String,
            file: UserFile,
        ) -> Result<Option<String>, HostError>;
    }
}

/// Serves `Bridge.vibrate`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait Haptics: Send + Sync {
    /// Vibrates the device, for at most five seconds.
    async fn vibrate(&self, duration_ms: i64) -> Result<(), HostError>;
}

#[async_trait]
impl carpel::Haptics for App<dyn Haptics> {
    async fn vibrate(&self, time: Duration) -> HostResult<()> {
        call_out(self.0.vibrate(milliseconds(time))).await
    }
}

interfaces! {
    /// Serves `Bridge.verifyFingerprint`.
    trait UserVerifier {
        /// Whether the user proved to be the device's owner.
        async fn verify(&self, plugin_id: String) -> Result<bool, HostError>;
    }
}

/// Serves `Bridge.getDeviceInfo`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait DeviceInfo: Send + Sync {
    /// The facts about the device that every page may know, such as `platform` and `model`. The
    /// page waits, so be quick.
    async fn describe(&self) -> Result<HashMap<String, String>, HostError>;
}

#[async_trait]
impl carpel::DeviceInfo for App<dyn DeviceInfo> {
    async fn describe(&self) -> HostResult<BTreeMap<String, String>> {
        Ok(call_out(self.0.describe()).await?.into_iter().collect())
    }
}

interfaces! {
    /// A second WebView that covers the screen. Pages reach it with the `overlay` grant.
    trait OverlayWindow {
        /// Loads the URL in a WebView that is wired to the plugin's open page, as its first one is.
        /// Give the user a way out, and take it away when that page closes.
        async fn show(&self, plugin_id: String, url: String) -> Result<(), HostError>;
        /// Takes the plugin's overlay away.
        async fn hide(&self, plugin_id: String) -> Result<(), HostError>;
    }

    /// Serves `external.open` for HanaAgent pages.
    trait LinkOpener {
        /// Gives whether the `http` or `https` link was opened. Show it to the user and ask first:
        /// a page needs no tap for this, and a link can carry data to a host that is not granted.
        async fn open_link(&self, plugin_id: String, url: String) -> Result<bool, HostError>;
    }

    /// Serves `clipboard.writeText` for HanaAgent pages.
    trait ClipboardWriter {
        /// Puts a page's text on the clipboard.
        async fn write_text(&self, plugin_id: String, text: String) -> Result<(), HostError>;
    }

    /// The app's conversations, for pages with the `conversation_chat` grant. Carpel keeps the
    /// private ones from them.
    trait AppConversations {
        /// The app's conversations, the most recent first. A page gets at most 80.
        async fn list(&self) -> Result<Vec<ConversationSummary>, HostError>;
        /// Posts a plugin's text as the user, and gives the assistant's reply.
        async fn send(
            &self,
            plugin_id: String,
            conversation_id: String,
            text: String,
        ) -> Result<String, HostError>;
    }
}
