//! The interface behind a plugin's `musicPlayer`.

use std::time::Duration;

use async_trait::async_trait;

use super::HostResult;

/// A track for the app's player to play.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record), uniffi(name = "MusicTrack"))]
#[non_exhaustive]
pub struct Track {
    /// The plugin that asks.
    pub plugin_id: String,
    /// A `file:` URL of one of the plugin's own files, or a web URL on a granted host.
    pub url: String,
    /// The track's title. May be empty.
    pub title: String,
    /// The track's artist. May be empty.
    pub artist: String,
}

/// Whether the player is playing.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
#[serde(rename_all = "lowercase")]
pub enum MusicState {
    /// A track is playing.
    Playing,
    /// A track can be resumed.
    Paused,
    /// There is no track.
    #[default]
    Stopped,
}

/// What the player is doing. The default is a stopped player.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct MusicStatus {
    /// Whether the player is playing.
    pub state: MusicState,
    /// The track's title.
    pub title: String,
    /// The track's artist.
    pub artist: String,
    /// How much of the track has played.
    pub position: Duration,
    /// The track's length.
    pub duration: Duration,
}

/// The app's audio player. Plugins reach it with the `music` grant.
#[async_trait]
pub trait MusicPlayer: Send + Sync {
    /// Starts a track, and returns without waiting for its end.
    async fn play(&self, track: Track) -> HostResult<()>;
    /// Pauses the track.
    async fn pause(&self) -> HostResult<()>;
    /// Goes on after a pause.
    async fn resume(&self) -> HostResult<()>;
    /// Ends the track.
    async fn stop(&self) -> HostResult<()>;
    /// Moves within the track.
    async fn seek(&self, position: Duration) -> HostResult<()>;
    /// What the player is doing.
    async fn status(&self) -> HostResult<MusicStatus>;
}
