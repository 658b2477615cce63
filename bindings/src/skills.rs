//! Adding skills, and attaching them to conversations.

use carpel::{AddedSkills, SkillLayer};

use crate::callback_mark::call_in;
use crate::conversation::Conversation;
use crate::error::Result;
use crate::runtime::Carpel;

#[uniffi::export]
impl Carpel {
    /// Copies in the skills of a folder, a ZIP or one Markdown file. Each replaces one of its name
    /// in that layer.
    async fn add_skills(&self, path: String, layer: SkillLayer) -> Result<AddedSkills> {
        call_in(self.0.add_skills(path, layer)).await
    }

    /// Copies in skills as `addSkills` does, from the contents of a ZIP or Markdown file.
    async fn add_skills_bytes(&self, bytes: Vec<u8>, layer: SkillLayer) -> Result<AddedSkills> {
        call_in(self.0.add_skills_bytes(bytes, layer)).await
    }

    /// Deletes a skill with its files.
    async fn remove_skill(&self, name: String, layer: SkillLayer) -> Result<()> {
        call_in(self.0.remove_skill(&name, layer)).await
    }
}

#[uniffi::export]
impl Conversation {
    /// Gives this conversation a pooled skill, in place of any other of its name.
    async fn attach_skill(&self, name: String) -> Result<()> {
        call_in(self.0.attach_skill(&name)).await
    }

    /// Takes an attached skill from this conversation. The skill stays in the pool.
    async fn detach_skill(&self, name: String) -> Result<()> {
        call_in(self.0.detach_skill(&name)).await
    }

    /// What this conversation's model would read: a skill's instructions, or a file in its folder.
    #[uniffi::method(default(path = None))]
    async fn read_skill(&self, name: String, path: Option<String>) -> Result<String> {
        call_in(self.0.read_skill(&name, path.as_deref())).await
    }
}
