//! Reading a skill that a conversation has. Every function here blocks on the disk.
//!
//! A path is only ever looked up in the list of the skill's own files, so none leads out of it.

use serde_json::{Value, json};

use super::{Origin, SkillLayer};
use crate::error::{Result, error};
use crate::json;
use crate::package::{
    SKILL_FILE, Skill, decode_text, did_you_mean, normalise_path, quote, skill_body,
};
use crate::registry::Files;
use crate::services::Services;
use crate::store::Queries;

/// How many of its files a skill's instructions come with. The others can still be read.
const MOST_LISTED: usize = 200;

enum Place {
    Stored(SkillLayer),
    Packaged(Files, Skill),
}

struct Reader<'a> {
    services: &'a Services,
    conversation: &'a str,
    name: &'a str,
    place: Place,
}

impl Services {
    /// Its instructions, or one of its files.
    pub(crate) fn read_skill(&self, id: &str, name: &str, path: Option<&str>) -> Result<String> {
        let reader = Reader::new(self, id, name)?;
        reader.read(path, &reader.paths()?)
    }

    /// The built-in tool, which takes checked arguments and gives JSON.
    pub(super) fn run_skill_tool(&self, id: &str, arguments: &str) -> Result<String> {
        let arguments: Value =
            serde_json::from_str(arguments).map_err(|cause| error!(InvalidArguments, "{cause}"))?;
        let name = arguments["name"].as_str().unwrap_or_default().trim();
        let path = arguments["path"].as_str().filter(|path| !path.is_empty());
        let reader = Reader::new(self, id, name)?;
        let mut files = reader.paths()?;
        let text = reader.read(path, &files)?;
        files.truncate(MOST_LISTED);
        let result = match path {
            Some(path) => json!({ "path": path, "text": text }),
            None => json!({ "instructions": text, "files": files }),
        };
        Ok(result.to_string())
    }
}

impl<'a> Reader<'a> {
    fn new(services: &'a Services, conversation: &'a str, name: &'a str) -> Result<Self> {
        let snapshot = services.snapshot_of(conversation)?;
        let skills = snapshot.skills();
        let missing = |hint: &str| error!(SkillNotFound, "there is no skill {}{hint}", quote(name));
        let listed = skills.get(name);
        let listed = listed.ok_or_else(|| missing(&did_you_mean(name, skills.keys().copied())))?;
        let place = match &listed.origin {
            Origin::Pool => Place::Stored(SkillLayer::Pool),
            Origin::Global => Place::Stored(SkillLayer::Global),
            Origin::Plugin(id) => {
                let version = services.usable_plugin(conversation, id)?.version;
                let skill = version.manifest.skills.into_iter().find(|s| s.name == name);
                let skill = skill.ok_or_else(|| missing(" in the plugin any more"))?;
                Place::Packaged(services.registry.files(&version.digest)?, skill)
            }
        };
        Ok(Self { services, conversation, name, place })
    }

    /// Its files, but for the one with its instructions.
    fn paths(&self) -> Result<Vec<String>> {
        let mut paths = match &self.place {
            Place::Stored(layer) => {
                self.services.registry.store.read(|db| layer.paths(db, self.name))?
            }
            Place::Packaged(files, skill) => files
                .index
                .paths()
                .filter_map(|path| Some(path.strip_prefix(skill.folder()?)?.to_owned()))
                .collect(),
        };
        paths.retain(|path| !path.eq_ignore_ascii_case(SKILL_FILE));
        Ok(paths)
    }

    fn read(&self, path: Option<&str>, paths: &[String]) -> Result<String> {
        let written = path.unwrap_or(SKILL_FILE);
        let shown = quote(written);
        let path = normalise_path(written).map_err(|_| {
            error!(
                InvalidArguments,
                "the path {shown} must be relative, and stay inside the skill's folder"
            )
        })?;
        if path.eq_ignore_ascii_case(SKILL_FILE) {
            return self.body();
        }
        if !paths.contains(&path) {
            let hint = did_you_mean(&path, paths.iter().map(String::as_str));
            return Err(error!(SkillNotFound, "the skill has no file {shown}{hint}"));
        }
        let Services { registry, limits, .. } = self.services;
        let bytes = match &self.place {
            Place::Stored(layer) => registry.store.read(|db| layer.file(db, self.name, &path))?,
            Place::Packaged(files, skill) => {
                let path = format!("{}{path}", skill.folder().unwrap_or_default());
                let size = files.index.size_of(&path).unwrap_or(0);
                json::check_size(size.try_into().unwrap_or(usize::MAX), limits, &shown)?;
                files.read(&path)?
            }
        };
        let text = decode_text(&bytes, &path).ok();
        text.filter(|text| !text.contains('\0'))
            .ok_or_else(|| error!(InvalidArguments, "{shown} is not UTF-8 text"))
    }

    fn body(&self) -> Result<String> {
        let store = &self.services.registry.store;
        match &self.place {
            Place::Stored(SkillLayer::Pool) => {
                let sql = "SELECT body FROM attached_skills WHERE conversation = ? AND name = ?";
                let key = [self.conversation, self.name];
                let body = store.read(|db| db.row(sql, key, |row| row.get(0)))?;
                body.ok_or_else(|| error!(SkillNotFound, "the skill was detached"))
            }
            Place::Stored(layer) => store.read(|db| layer.body(db, self.name)),
            Place::Packaged(files, skill) => {
                let text = decode_text(&files.read(&skill.file)?, &skill.file)?;
                Ok(skill_body(&text).to_owned())
            }
        }
    }
}
