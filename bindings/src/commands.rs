//! Slash commands and their cards.

use carpel::{CommandCard, CommandInfo, CommandOutput};

use crate::callback_mark::call_in;
use crate::conversation::Conversation;
use crate::error::Result;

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
        call_in(self.0.run_command(&text, output.unwrap_or_default())).await
    }
}
