//! The plugins' part of the system prompt.

use super::catalog::{Catalog, Owner, ToolGroup};
use super::fit;

impl Catalog {
    /// An introduction and the plugins' instructions. Empty if there is nothing to say.
    pub(crate) fn prompt(&self, max_chars: Option<u32>) -> String {
        let is_introduced = |group: &&ToolGroup| {
            !group.tools.is_empty() && !matches!(group.owner, Owner::App | Owner::Skills)
        };
        let names = Vec::from_iter(self.0.iter().filter(is_introduced).map(|group| &*group.name));
        let introduction = (!names.is_empty()).then(|| {
            format!(
                "You have tools from these plugins: {}. Use a tool whenever it would help, without waiting to be asked.",
                names.join(", ")
            )
        });
        self.instructions_after(introduction, max_chars)
    }

    /// The prompt without its introduction, for a model that is told of its tools in text anyway.
    pub(crate) fn instructions(&self, max_chars: Option<u32>) -> String {
        self.instructions_after(None, max_chars)
    }

    fn instructions_after(&self, introduction: Option<String>, max_chars: Option<u32>) -> String {
        let templates = self.0.iter().filter_map(instructions);
        let mut prompt = Vec::from_iter(introduction.into_iter().chain(templates)).join("\n\n");
        fit::cut(&mut prompt, max_chars);
        prompt
    }
}

/// A template names tools as its plugin does, which after a clash would mean another plugin's.
fn instructions(group: &ToolGroup) -> Option<String> {
    let template = group.prompt.as_ref()?;
    let mut text = template.clone();
    for (name, tool) in &group.tools {
        if *name != tool.name && template.contains(&tool.name) {
            text += &format!("\n(Here, {} means the tool {name}.)", tool.name);
        }
    }
    Some(text)
}
