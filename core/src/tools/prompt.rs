//! The plugins' part of the system prompt.

use super::catalog::{Catalog, Owner, ToolGroup};
use super::fit;

impl Catalog {
    /// Empty if there is nothing to say.
    pub(crate) fn prompt(&self, max_chars: Option<u32>) -> String {
        let with_tools = self.0.iter().filter(|plugin| !plugin.tools.is_empty());
        let with_tools =
            with_tools.filter(|plugin| !matches!(plugin.owner, Owner::App | Owner::Skills));
        let names: Vec<_> = with_tools.map(|plugin| plugin.name.as_str()).collect();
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
fn instructions(plugin: &ToolGroup) -> Option<String> {
    let template = plugin.prompt.as_ref()?;
    let mut text = template.clone();
    for (name, tool) in &plugin.tools {
        if *name != tool.name && template.contains(&tool.name) {
            text += &format!("\n(Here, {} means the tool {name}.)", tool.name);
        }
    }
    Some(text)
}
