//! `skill`.

use std::path::PathBuf;

use carpel::{CapabilityKind, Carpel, SkillLayer};
use serde_json::json;

use super::assistant::{Within, unused_id};
use super::doctor::capability_line;
use crate::failure::Result;
use crate::output::Output;

#[derive(clap::Subcommand)]
pub(crate) enum Skill {
    /// Copy in the skills of a folder, a ZIP or a Markdown file
    Add {
        path: PathBuf,
        /// Keep them for the conversations that attach them
        #[arg(long)]
        pool: bool,
    },
    /// List the skills of every layer and plugin
    List(Within),
    /// Print a skill's instructions, or a file in its folder, as a model would get them
    Show {
        name: String,
        file: Option<String>,
        #[command(flatten)]
        within: Within,
    },
    /// Give a conversation a pooled skill
    Attach(Attachment),
    /// Take it away again; it stays in the pool
    Detach(Attachment),
    /// Delete a global skill
    Remove {
        name: String,
        /// Delete the pooled one instead
        #[arg(long)]
        pool: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Attachment {
    name: String,
    #[arg(long, value_name = "ID")]
    conversation: String,
}

impl Skill {
    pub(super) async fn run(self, carpel: &Carpel) -> Result<Output> {
        match self {
            Self::Add { path, pool } => {
                let added = carpel.add_skills(path, layer(pool)).await?;
                for warning in &added.warnings {
                    log::warn!("{warning}");
                }
                Output::new(&added, format!("Added {}", added.names.join(", ")))
            }
            Self::List(within) => {
                let mut all = within.inventory(carpel).await?;
                all.retain(|it| it.kind == CapabilityKind::Skill);
                Output::list(&all, |it| format!("{}: {}", capability_line(it), it.description))
            }
            Self::Show { name, file, within } => {
                let conversation =
                    carpel.conversation(within.conversation.unwrap_or_else(unused_id));
                let text = conversation.read_skill(&name, file.as_deref()).await?;
                Output::new(&json!({ "text": text }), text)
            }
            Self::Attach(Attachment { name, conversation }) => {
                carpel.conversation(&conversation).attach_skill(&name).await?;
                Output::done(format!("Attached {name} to {conversation}"))
            }
            Self::Detach(Attachment { name, conversation }) => {
                carpel.conversation(&conversation).detach_skill(&name).await?;
                Output::done(format!("Detached {name} from {conversation}"))
            }
            Self::Remove { name, pool } => {
                carpel.remove_skill(&name, layer(pool)).await?;
                Output::done(format!("Removed {name}"))
            }
        }
    }
}

fn layer(is_pool: bool) -> SkillLayer {
    if is_pool { SkillLayer::Pool } else { SkillLayer::Global }
}
