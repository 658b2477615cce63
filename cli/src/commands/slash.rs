//! `run` and `inject`.

use carpel::{CommandCard, CommandOutput};

use super::assistant::Within;
use crate::failure::Result;
use crate::host::Host;
use crate::output::Output;
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// Such as /help, with its arguments; those that start with - go after --
    #[arg(value_name = "/COMMAND", required = true)]
    words: Vec<String>,
    /// Let the conversation's model see the output in its next turn
    #[arg(long, requires = "conversation")]
    inject: bool,
    #[command(flatten)]
    within: Within,
}

impl Run {
    pub(super) async fn run(self, host: &mut Host) -> Result<Output> {
        let carpel = host.open().await?;
        let conversation = host.conversation(&carpel, self.within.conversation.as_deref());
        let text = self.words.join(" ");
        let card = conversation.run_command(&text, output(self.inject)).await?;
        if self.within.conversation.is_some() {
            terminal::say(heading(&card));
        }
        Ok(Output::new(&card, &card.output)?.failing_if(card.error_code.is_some()))
    }
}

pub(super) fn output(is_injected: bool) -> CommandOutput {
    if is_injected { CommandOutput::Injected } else { CommandOutput::KeptOut }
}

pub(super) fn heading(card: &CommandCard) -> String {
    let outcome = card.error_code.as_deref().unwrap_or("done");
    format!("[/{}: {outcome}. {}]", card.command, card.label)
}

#[derive(clap::Args)]
pub(crate) struct Inject {
    /// The plugin that the message is from
    id: String,
    /// The message; - reads standard input
    text: String,
    #[arg(long, value_name = "ID")]
    conversation: String,
}

impl Inject {
    pub(super) async fn run(self, host: &mut Host) -> Result<Output> {
        let text = super::text_or_input(self.text).await?;
        let conversation = host.open().await?.conversation(self.conversation);
        let message = conversation.inject(&self.id, &text).await?;
        Output::new(&message, &message.text)
    }
}
