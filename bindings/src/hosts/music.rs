//! The app's audio player.

use std::time::Duration;

use async_trait::async_trait;
use carpel::{HostResult, MusicState, Track};

use super::App;
use crate::callback_mark::call_out;
use crate::convert::milliseconds;
use crate::error::HostError;

/// What the player is doing.
#[derive(uniffi::Record)]
pub(crate) struct MusicStatus {
    /// Whether the player is playing.
    state: MusicState,
    #[uniffi(default = "")]
    title: String,
    #[uniffi(default = "")]
    artist: String,
    /// How much of the track has played.
    #[uniffi(default = 0)]
    position_ms: i64,
    /// The track's length, or zero or less if that is not known.
    #[uniffi(default = 0)]
    duration_ms: i64,
}

/// The app's audio player. Plugins reach it with the `music` grant.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait MusicPlayer: Send + Sync {
    /// Starts a track, and returns without waiting for its end.
    async fn play(&self, track: Track) -> Result<(), HostError>;
    /// Pauses the track.
    async fn pause(&self) -> Result<(), HostError>;
    /// Goes on with the track after a pause.
    async fn resume(&self) -> Result<(), HostError>;
    /// Ends the track.
    async fn stop(&self) -> Result<(), HostError>;
    /// Moves within the track.
    async fn seek(&self, position_ms: i64) -> Result<(), HostError>;
    /// Says what the player is doing.
    async fn status(&self) -> Result<MusicStatus, HostError>;
}

#[async_trait]
impl carpel::MusicPlayer for App<dyn MusicPlayer> {
    async fn play(&self, track: Track) -> HostResult<()> {
        call_out(self.0.play(track)).await
    }

    async fn pause(&self) -> HostResult<()> {
        call_out(self.0.pause()).await
    }

    async fn resume(&self) -> HostResult<()> {
        call_out(self.0.resume()).await
    }

    async fn stop(&self) -> HostResult<()> {
        call_out(self.0.stop()).await
    }

    async fn seek(&self, position: Duration) -> HostResult<()> {
        call_out(self.0.seek(milliseconds(position))).await
    }

    async fn status(&self) -> HostResult<carpel::MusicStatus> {
        let MusicStatus { state, title, artist, position_ms, duration_ms } =
            call_out(self.0.status()).await?;
        let time = |ms: i64| Duration::from_millis(ms.try_into().unwrap_or(0));
        let (position, duration) = (time(position_ms), time(duration_ms));
        Ok(carpel::MusicStatus { state, title, artist, position, duration })
    }
}
