//! A ZIP or a folder in, one [`Manifest`] out.

mod archive;
pub(crate) mod cron;
mod folder;
mod format;
mod front_matter;
#[cfg(feature = "hana")]
mod hana;
pub(crate) mod host_pattern;
mod identity;
mod index;
mod inspect;
mod json;
mod listing;
mod manifest;
pub(crate) mod market;
mod modules;
mod name_encoding;
mod orangechat;
mod paths;
mod sign_in;
mod signature;
mod signing_key;
mod skill_entries;
mod skill_package;
mod skills;
mod source;
mod surface;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod translations;
mod typescript;
pub(crate) mod ui;
mod version;
mod warnings;

pub(crate) use archive::{ZipBytes, open_zip};
pub(crate) use identity::{SLOT_SUFFIX, check_id, own_id};
pub(crate) use index::{FileIndex, hex};
pub(crate) use inspect::Package;
pub(crate) use manifest::{
    Command, Effect, Hook, HookEvent, Manifest, PageSpec, Program, SlotOrigin, Tool,
};
pub use manifest::{ConfigField, ConfigKind, ConfigOption};
pub(crate) use modules::Modules;
pub(crate) use paths::normalise as normalise_path;
pub use sign_in::SignInSetting;
pub(crate) use signature::{Signer, checked_key};
pub use signing_key::SigningKey;
pub(crate) use skill_package::SkillPackage;
pub(crate) use skills::{SKILL_FILE, Skill, is_user_only, skill_body};
pub use surface::{Surface, SurfaceInfo};
pub(crate) use target::checked_target;
pub(crate) use text::{decode_text, did_you_mean, quote};
pub use traits::AgentTemplate;
pub(crate) use traits::{CapabilityUse, Traits};
pub(crate) use typescript::require_javascript;
pub(crate) use version::compare_versions;

pub(crate) const MANIFEST_FILE: &str = "manifest.json";
