//! Reads `commands`, a key that Carpel adds to the format.

use std::collections::HashSet;

use super::unique_name;
use crate::error::Result;
use crate::package::Command;
use crate::package::json::Node;
use crate::package::warnings::Warnings;

const KEYS: [&str; 5] = ["name", "description", "usage", "aliases", "handler"];
const MOST_COMMANDS: usize = 256;

pub(super) fn read(nodes: &[Node], warnings: &mut Warnings) -> Result<Vec<Command>> {
    if let Some(node) = nodes.get(MOST_COMMANDS) {
        return Err(node.error(format_args!("is past the limit of {MOST_COMMANDS} commands")));
    }
    let mut seen = HashSet::new();
    let mut commands = Vec::new();
    for node in nodes {
        let command = node.object()?;
        command.warn_of_unknown_keys(&KEYS, warnings);
        let name = unique_name(&command, &mut seen)?;
        let aliases = command.list("aliases")?;
        let aliases = aliases.iter().map(|alias| alias.name().map(str::to_owned));
        let handler = command.get("handler").map_or(Ok(name), |node| node.name());
        commands.push(Command {
            name: name.to_owned(),
            description: command.expected_text("description", warnings)?,
            usage: command.text("usage")?.unwrap_or_default(),
            aliases: aliases.collect::<Result<_>>()?,
            handler: handler?.to_owned(),
            qualified: false,
        });
    }
    Ok(commands)
}
