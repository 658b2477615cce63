//! Slash commands and their cards.

use crate::callback_mark::call_in;
use crate::conversation::Conversation;
use crate::convert::{enums, records};
use crate::error::Result;

records! {
    /// A slash command that a user can type.
    struct CommandInfo: carpel::CommandInfo {
        /// Without the slash.
        name: String,
        aliases: Vec<String>,
        description: String,
        /// What it takes. May be empty.
        usage: String,
        /// None for a built-in command.
        plugin_id: Option<String>,
    }

    /// How a command ended.
    struct CommandCard: carpel::CommandCard {
        /// Its name, without the slash.
        command: String,
        /// None for a built-in command.
        plugin_id: Option<String>,
        /// Its reply, or why it failed. It is empty if the command had nothing to say.
        output: String,
        /// Set if it failed.
        error_code: Option<String>,
        /// What the model gets, if anything. An app with its own loop sends it as a user's message.
        injected_text: Option<String>,
        /// Says in English whether the model sees the output.
        label: String,
    }
}

enums! {
    /// Whether the model gets a command's output.
    enum CommandOutput: carpel::CommandOutput {
        /// Only the user sees it.
        KeptOut,
        /// The model sees it in the next turn, marked with its plugin. A failure is still kept out.
        Injected,
    }
}

#[uniffi::export]
impl Conversation {
    /// The slash commands that the user can type here now.
    async fn commands(&self) -> Result<Vec<CommandInfo>> {
        call_in(self.0.commands()).await
    }

    /// Runs text such as `/forecast Oslo`, and records its start and its card in the history. A
    /// command's own failure is a card too. By default the output is kept from the model.
    #[uniffi::method(default(output = None))]
    async fn run_command(
        &self,
        text: String,
        output: Option<CommandOutput>,
    ) -> Result<CommandCard> {
        call_in(self.0.run_command(&text, output.map(Into::into).unwrap_or_default())).await
    }
}
