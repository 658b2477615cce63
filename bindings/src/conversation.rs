//! What an app's assistant does within one conversation.

use std::sync::Arc;

use crate::background::Emitted;
use crate::callback_mark::call_in;
use crate::commands::CommandCard;
use crate::convert::{Convert, enums, objects, records, unsigned};
use crate::error::Result;
use crate::hosts::PermissionMode;
use crate::observe::ChangeFeed;
use crate::parts::{MessagePart, StopReason};
use crate::runtime::Carpel;
use crate::tools::{ChatToolCall, StagedFile, ToolCard};

objects! {
    /// A handle on one of the app's conversations. An app with its own assistant loop uses `tools`,
    /// `prompt`, `call` and `emit`; `send` does all of that itself.
    struct Conversation(carpel::Conversation);
}

records! {
    /// A conversation for which something is stored.
    struct ConversationInfo: carpel::ConversationInfo {
        id: String,
        /// The title that a plugin has given it.
        title: Option<String>,
        /// The plugin that created it.
        owner_plugin_id: Option<String>,
        /// Its owner keeps it from other plugins, and wants it left out of the user's list.
        is_hidden: bool,
        /// When its last message was stored, since 1970. Zero if that is not known.
        updated_at_ms: i64,
    }

    /// What an app has decided for one conversation.
    struct ConversationSettings: carpel::ConversationSettings {
        /// It is kept from all plugins.
        is_private: bool,
        /// In place of the app's mode.
        permission_mode: Option<PermissionMode>,
    }

    /// One message of the built-in assistant's history.
    struct ChatMessage: carpel::ChatMessage {
        /// Rises with each message in the store.
        sequence: i64,
        /// Since 1970.
        time_ms: i64,
        role: ChatRole,
        /// May be empty when the model calls tools.
        text: String,
        tool_calls: Vec<ChatToolCall>,
        /// The call that this is the result of.
        tool_call_id: Option<String>,
        /// The id of the plugin that wrote it in the user's place.
        #[uniffi(default = None)]
        injected_by: Option<String>,
        /// How a command ended.
        #[uniffi(default = None)]
        command_card: Option<CommandCard>,
        /// The view that came with a tool's result.
        #[uniffi(default = None)]
        tool_card: Option<ToolCard>,
        /// The files that came with a tool's result.
        #[uniffi(default = [])]
        files: Vec<StagedFile>,
        /// The whole message: its text, reasoning, pictures and calls.
        #[uniffi(default = [])]
        parts: Vec<MessagePart>,
        /// The code of a call's refusal or failure, on its result.
        #[uniffi(default = None)]
        error_code: Option<String>,
        /// Why the model stopped, on a reply that is not whole.
        #[uniffi(default = None)]
        stop_reason: Option<StopReason>,
    }
}

enums! {
    /// Who wrote a message that hooks are told of.
    enum MessageRole: carpel::MessageRole {
        /// The event is `message_sent`.
        User,
        /// The event is `message_received`.
        Assistant,
    }

    /// Who a message of the built-in assistant's history is from.
    enum ChatRole: carpel::ChatRole {
        User,
        Assistant,
        Tool,
        /// The user, starting a slash command. The model does not see it.
        Command,
        /// A slash command, with its card.
        Card,
    }
}

#[uniffi::export]
impl Carpel {
    /// A handle on a conversation, by the app's own id for it. Nothing has to be created first.
    fn conversation(&self, id: String) -> Arc<Conversation> {
        self.0.conversation(id).convert()
    }

    /// The conversations for which something is stored, the most recently changed first.
    async fn conversations(&self) -> Result<Vec<ConversationInfo>> {
        call_in(self.0.conversations()).await
    }

    /// Wakes when a plugin creates or changes a conversation, and when one is deleted.
    fn watch_conversations(&self) -> Arc<ChangeFeed> {
        self.0.watch_conversations().convert()
    }

    /// Changes the mode of every conversation that has none of its own.
    fn set_permission_mode(&self, mode: PermissionMode) {
        self.0.set_permission_mode(mode.into());
    }
}

#[uniffi::export]
impl Conversation {
    fn id(&self) -> String {
        self.0.id().to_owned()
    }

    /// Brings the tools and the prompt up to date with what is installed. Gives whether they changed.
    async fn refresh(&self) -> Result<bool> {
        call_in(self.0.refresh()).await
    }

    /// Passes an event of the app's own loop through plugins' extensions, and gives it as they left
    /// it. It is a JSON object with a `type`. `call` does this for tools by itself.
    async fn intercept(&self, event_json: String) -> Result<String> {
        call_in(self.0.intercept(&event_json)).await
    }

    /// Tells plugins' hooks of a message. It returns once the event is stored.
    #[uniffi::method(default(assistant_id = None, time_ms = None))]
    async fn emit(
        &self,
        role: MessageRole,
        text: String,
        assistant_id: Option<String>,
        time_ms: Option<i64>,
    ) -> Result<Emitted> {
        let mut message = carpel::MessageEvent::new(role.into(), text);
        (message.assistant_id, message.time_ms) = (assistant_id, time_ms);
        call_in(self.0.emit(message)).await
    }

    /// Adds a message in the user's place, whose text says that this plugin wrote it. The model
    /// sees it in the next turn, and it starts none.
    async fn inject(&self, plugin_id: String, text: String) -> Result<ChatMessage> {
        call_in(self.0.inject(&plugin_id, &text)).await
    }

    /// The history, with commands and injected messages, from after this sequence number.
    #[uniffi::method(default(after = 0))]
    async fn messages(&self, after: i64) -> Result<Vec<ChatMessage>> {
        call_in(self.0.messages(unsigned("after", after)?)).await
    }

    /// Wakes when the history changes, also in the middle of a turn.
    fn watch_messages(&self) -> Arc<ChangeFeed> {
        self.0.watch_messages().convert()
    }

    async fn settings(&self) -> Result<ConversationSettings> {
        call_in(self.0.settings()).await
    }

    /// Keeps the conversation from all plugins: it has no tools and no prompt, and sends no events.
    async fn set_private(&self, is_private: bool) -> Result<()> {
        call_in(self.0.set_private(is_private)).await
    }

    /// Gives the conversation a mode of its own, or with none, the app's again.
    async fn set_permission_mode(&self, mode: Option<PermissionMode>) -> Result<()> {
        call_in(self.0.set_permission_mode(mode.map(Into::into))).await
    }

    /// Erases the history, the settings, the attachments, the MCP servers and the waiting events.
    async fn delete(&self) -> Result<()> {
        call_in(self.0.delete()).await
    }
}
