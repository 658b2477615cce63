//! A plugin's use of the app's music player.

use std::sync::Arc;

use url::Url;

use super::network::policy;
use super::{Access, Budget};
use crate::error::{Result, error};
use crate::hosts::{self, HostResult, MusicPlayer, Track};
use crate::registry::Permission;

/// `source` is one of the plugin's files, or a URL on a host that it may reach.
pub(crate) fn play(
    access: &Access,
    source: &str,
    title: String,
    artist: String,
    budget: &Budget,
) -> Result<()> {
    player(access, budget)?;
    let url = match Url::parse(source) {
        Ok(url) => {
            access.require(Permission::Host(&policy::require_web_host(&url)?), budget)?;
            url
        }
        Err(_) => Url::from_file_path(access.locate_file(source)?)
            .map_err(|()| error!(InvalidInput, "{source:?} has no file URL"))?,
    };
    let track = Track { plugin_id: access.id().to_owned(), url: url.into(), title, artist };
    control(access, budget, |player| async move { player.play(track).await })
}

pub(crate) fn control<T, F>(
    access: &Access,
    budget: &Budget,
    command: impl FnOnce(Arc<dyn MusicPlayer>) -> F,
) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = HostResult<T>> + Send + 'static,
{
    let command = command(player(access, budget)?);
    access.wait(budget, hosts::run("music player", command))
}

fn player(access: &Access, budget: &Budget) -> Result<Arc<dyn MusicPlayer>> {
    let player = access.services.hosts.music.clone();
    let player = player
        .filter(|_| !access.is_on_trial)
        .ok_or_else(|| error!(NotAvailable, "the music player is not available"))?;
    access.require(Permission::Music, budget)?;
    Ok(player)
}
