//! A mutation fuzzer for the parsers that Carpel has of its own. It sees no code coverage: an input
//! is kept for further mutation when it brings an answer that is worded unlike any before.

mod bridge;
mod events;
mod manifests;
mod mutator;
mod paths;
#[allow(dead_code)]
#[path = "../../../src/package/tests/zip_builder.rs"]
mod zip_builder;

use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use crate::plan::{is_full, seed};
use crate::support::App;
use crate::support::fakes::{Web, page};
use mutator::Mutator;

const SMALL_RUNS: usize = 150;
const FULL_TIME: Duration = Duration::from_secs(180);
/// What earlier inputs have stored would slow later ones down.
const RUNS_A_STORE: usize = 500;
/// Longer than any deadline, so only a hang reaches it.
const HANG: Duration = Duration::from_secs(120);

/// `target` gives the product's answers to an input, and panics if they are wrong. The words that
/// the parser knows are taken from its `sources`, which are folders or files under `src`.
async fn fuzz(
    seeds: Vec<Vec<u8>>,
    sources: &[&str],
    target: impl AsyncFn(&App, &[u8]) -> Vec<String>,
) {
    let (mut mutator, mut answers) = (Mutator::new(&seeds, sources), HashSet::new());
    let (mut seeds, start, mut runs) = (seeds.into_iter(), Instant::now(), 0);
    let mut app = offline_app().await;
    while runs < SMALL_RUNS || (is_full() && start.elapsed() < FULL_TIME) {
        runs += 1;
        if runs % RUNS_A_STORE == 0 {
            app = offline_app().await;
        }
        let input = seeds.next().unwrap_or_else(|| mutator.next());
        let outcome = tokio::time::timeout(HANG, target(&app, &input));
        let Ok(Ok(given)) = AssertUnwindSafe(outcome).catch_unwind().await else {
            let input = input.escape_ascii();
            panic!("run {runs} of seed {} failed or hung on b\"{input}\"", seed());
        };
        let known = answers.len();
        answers.extend(given.iter().map(|answer| wording(answer)));
        if answers.len() > known {
            mutator.keep(input);
        }
    }
    assert!(answers.len() >= 5, "it got no further than {answers:?}");
    println!("  {runs} inputs; {} kinds of answer", answers.len());
}

/// Whatever address an input makes up, nothing is sent.
async fn offline_app() -> App {
    App::with(|options| {
        options.hosts.transport = Some(Web::always(page("")));
        options.manual_delivery = true;
    })
    .await
}

/// The plain words at the end of an answer, without what it quotes from the input.
fn wording(answer: &str) -> String {
    let unquoted = answer.split('"').step_by(2).flat_map(str::split_whitespace);
    let words =
        Vec::from_iter(unquoted.filter(|word| word.bytes().all(|b| b.is_ascii_alphabetic())));
    words[words.len().saturating_sub(8)..].join(" ")
}

/// Bad input must be refused as that. A panic on one of Carpel's threads comes back as `internal`.
#[track_caller]
fn refusal(code: &str, reason: &str) -> String {
    let is_ours = code == "internal" || code.starts_with("stor");
    assert!(!is_ours && !reason.is_empty(), "{code}: {reason}");
    reason.to_owned()
}

#[track_caller]
fn refused(error: &carpel::Error) -> Vec<String> {
    vec![refusal(error.code(), error.reason())]
}

fn from_repository(path: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
