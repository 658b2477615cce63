//! The names that models call tools by. Once given, a name stays with its tool until a purge.

use std::collections::HashMap;

use rusqlite::Connection;
use sha2::{Digest, Sha256};

use super::Registry;
use crate::error::{Result, error};
use crate::package::{Manifest, hex};
use crate::store::{Json, Queries};

/// The strictest of the providers' rules is `[A-Za-z_][A-Za-z0-9_-]{0,63}`.
const LONGEST_NAME: usize = 64;
const LONGEST_PREFIX: usize = 24;

impl Registry {
    /// The model-facing name of each of a plugin's tools, by its name in the plugin.
    pub(crate) fn tool_names(&self, id: &str) -> Result<HashMap<String, String>> {
        let sql = "SELECT tool, name FROM tool_names WHERE plugin = ?";
        let pairs = self.store.read(|db| db.rows(sql, [id], |row| row.try_into()))?;
        Ok(pairs.into_iter().collect())
    }

    /// Every plugin's [`tool_names`](Self::tool_names), by its id.
    pub(crate) fn all_tool_names(&self) -> Result<HashMap<String, HashMap<String, String>>> {
        let sql = "SELECT plugin, tool, name FROM tool_names";
        let mut all = HashMap::<_, HashMap<_, _>>::new();
        for (plugin, tool, name) in self.store.read(|db| db.rows(sql, [], |r| r.try_into()))? {
            all.entry(plugin).or_default().insert(tool, name);
        }
        Ok(all)
    }

    /// The plugin and the tool that a model means by this name.
    pub(crate) fn tool_named(&self, name: &str) -> Result<(String, String)> {
        let sql = "SELECT plugin, tool FROM tool_names WHERE name = ?";
        let found = self.store.read(|db| db.row(sql, [name], |row| row.try_into()))?;
        found.ok_or_else(|| {
            let name: String = name.chars().take(LONGEST_NAME).collect();
            error!(ToolNotFound, "there is no tool named {name:?}")
        })
    }

    pub(super) fn name_tools(&self, db: &Connection, manifest: &Manifest) -> Result<()> {
        // Names that need no mending go first, so that a mended one cannot take their place.
        let (plain, mended): (Vec<_>, Vec<_>) =
            manifest.tools.iter().partition(|tool| legal(&tool.name, "") == tool.name);
        for tool in plain.into_iter().chain(mended) {
            let sql = "SELECT 1 FROM tool_names WHERE plugin = ? AND tool = ?";
            if !db.has(sql, [&manifest.id, &tool.name])? {
                let wanted = if manifest.prefixes_tools {
                    &format!("{}_{}", manifest.id, tool.name)
                } else {
                    &tool.name
                };
                self.name_tool(db, &manifest.id, &tool.name, wanted)?;
            }
        }
        Ok(())
    }

    /// Renames the tools that hold a name which the app has reserved since.
    pub(super) fn free_reserved_tool_names(&self) -> Result<()> {
        let clashes = |db: &Connection| -> Result<Vec<(String, String, String)>> {
            let sql = "SELECT name, plugin, tool FROM tool_names
                WHERE name IN (SELECT value FROM json_each(?))";
            db.rows(sql, [Json(&self.reserved_tool_names)], |row| row.try_into())
        };
        if self.reserved_tool_names.is_empty() || self.store.read(clashes)?.is_empty() {
            return Ok(());
        }
        self.store.write(|db| {
            for (name, plugin, tool) in clashes(db)? {
                db.run("DELETE FROM tool_names WHERE name = ?", [name])?;
                self.name_tool(db, &plugin, &tool, &tool)?;
            }
            Ok(())
        })
    }

    fn name_tool(&self, db: &Connection, plugin: &str, tool: &str, wanted: &str) -> Result<()> {
        let sql = "INSERT INTO tool_names VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING";
        for name in candidates(plugin, wanted).filter(|it| !self.reserved_tool_names.contains(it)) {
            if db.run(sql, [&name, plugin, tool])? > 0 {
                break;
            }
        }
        Ok(())
    }
}

/// The names that a tool may get, best first: the bare name, since prompt templates mention it;
/// then with the id's last part in front; then with a hash as well.
pub(crate) fn candidates(plugin: &str, tool: &str) -> impl Iterator<Item = String> {
    let last_part = plugin.rsplit('.').find(|part| !part.is_empty());
    let prefix: String = last_part.unwrap_or(plugin).chars().take(LONGEST_PREFIX).collect();
    let prefixed = format!("{prefix}_{tool}");
    let is_readable = tool.bytes().any(|byte| byte.is_ascii_alphanumeric());
    let readable = is_readable.then(|| [legal(tool, ""), legal(&prefixed, "")]);
    let hashed = (0_u32..).map(move |attempt| {
        let hash = Sha256::digest(format!("{plugin} {tool} {attempt}"));
        legal(&prefixed, &format!("_{}", hex(&hash[..3])))
    });
    readable.into_iter().flatten().chain(hashed)
}

fn legal(name: &str, suffix: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let mut name = name.replace(|c| !is_allowed(c), "_");
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    name.truncate(LONGEST_NAME - suffix.len());
    name + suffix
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_candidate_suits_every_provider(plugin in "[a-z0-9._-]{1,90}", tool in "\\PC{1,90}") {
            for name in candidates(&plugin, &tool).take(4) {
                prop_assert!((1..=64).contains(&name.len()));
                prop_assert!(name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'));
                prop_assert!(name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)));
            }
        }
    }
}
