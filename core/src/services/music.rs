//! A plugin's use of the app's music player.

use std::sync::Arc;

use url::Url;

use super::{Access, Budget};
use crate::error::{Result, error};
use crate::hosts::{self, HostResult, MusicPlayer, Track};
use crate::registry::grants;

impl Access {
    /// `source` is one of the plugin's files, or a URL on a host that it may reach.
    pub(crate) fn play_music(
        &self,
        source: &str,
        title: String,
        artist: String,
        budget: &Budget,
    ) -> Result<()> {
        self.music_player(budget)?;
        let url = match Url::parse(source) {
            Ok(url) => {
                self.check_destination(&url, budget)?;
                url
            }
            Err(_) => Url::from_file_path(self.existing_file(source)?)
                .map_err(|()| error!(InvalidInput, "{source:?} has no file URL"))?,
        };
        let track = Track { plugin_id: self.id().to_owned(), url: url.into(), title, artist };
        self.with_music_player(budget, |player| async move { player.play(track).await })
    }

    pub(crate) fn with_music_player<T, F>(
        &self,
        budget: &Budget,
        command: impl FnOnce(Arc<dyn MusicPlayer>) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = HostResult<T>> + Send + 'static,
    {
        let command = command(self.music_player(budget)?);
        self.wait(budget, hosts::run("music player", command))
    }

    fn music_player(&self, budget: &Budget) -> Result<Arc<dyn MusicPlayer>> {
        let player = self.services.hosts.music.clone();
        let player = player
            .filter(|_| !self.is_on_trial())
            .ok_or_else(|| error!(NotAvailable, "the music player is not available"))?;
        self.require(grants::MUSIC, budget)?;
        Ok(player)
    }
}
