//! What a surface has said about itself: that it is ready, and how large it would be.

use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::sync::{Mutex, watch};

use crate::executor;
use crate::web::Session;

/// Many pages never say that they are ready.
const TIME_TO_BE_READY: Duration = Duration::from_secs(5);

/// How to show a page, widget or card of a HanaAgent plugin.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SurfaceState {
    /// The page has said that it is ready, or has had five seconds.
    pub is_ready: bool,
    /// The width that a card has asked for, from 50 to 400 CSS pixels.
    pub width: Option<u32>,
    /// The height that a card has asked for, from 30 to 600 CSS pixels.
    pub height: Option<u32>,
}

pub(super) struct State {
    latest: watch::Sender<SurfaceState>,
    told: Mutex<watch::Receiver<SurfaceState>>,
    opened: Instant,
}

impl State {
    pub(super) fn new() -> Self {
        let (latest, told) = watch::channel(SurfaceState::default());
        Self { latest, told: told.into(), opened: Instant::now() }
    }

    pub(super) fn change(&self, change: impl FnOnce(&mut SurfaceState)) {
        self.latest.send_if_modified(|state| {
            let before = *state;
            change(state);
            *state != before
        });
    }

    async fn next(&self) -> SurfaceState {
        let mut told = self.told.lock().await;
        let is_ready = self.latest.borrow().is_ready;
        let time_left = TIME_TO_BE_READY.saturating_sub(self.opened.elapsed());
        tokio::select! {
            biased;
            _ = executor::sleep(time_left), if !is_ready => self.change(|it| it.is_ready = true),
            _ = told.changed() => {}
        }
        *told.borrow_and_update()
    }
}

impl Session {
    /// `None` once the page is closed, and for a page that comes from no route.
    pub(crate) async fn next_state(&self) -> Option<SurfaceState> {
        let frame = self.frame()?;
        tokio::select! {
            biased;
            () = self.events.closed() => None,
            state = frame.state.next() => Some(state),
        }
    }
}
