//! What a tool says about its call while that runs.

use std::sync::Arc;

use super::Access;

/// The longest message in characters. A message is one line beside a spinner.
const LONGEST_MESSAGE: usize = 200;

/// A model's call to a tool, as its caller follows it.
#[derive(Clone)]
pub(crate) struct RunningCall {
    pub id: String,
    /// Takes a message, and how much is done from 0 to 1. It runs on the plugin's thread as often
    /// as the plugin likes, so it must neither block nor queue without a bound.
    pub report: Arc<dyn Fn(String, Option<f64>) + Send + Sync>,
}

impl RunningCall {
    pub(crate) fn report_from(&self, access: &Access, message: &str, fraction: Option<f64>) {
        // The message is masked first, since half a secret would not be recognised.
        let message = access.redact(message).chars().take(LONGEST_MESSAGE).collect();
        let fraction = fraction.filter(|fraction| fraction.is_finite());
        (self.report)(message, fraction.map(|fraction| fraction.clamp(0.0, 1.0)));
    }
}
