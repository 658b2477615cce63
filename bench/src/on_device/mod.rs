//! How often a small model makes the right call through Carpel, and through its own card's prompt.

mod bfcl;
mod note;
mod peer;
pub(crate) mod selection;
mod subject;

use std::path::PathBuf;

use crate::{Result, Targets};
use bfcl::{Call, Case};
use peer::Peer;

/// Each set, and the step between the cases that are taken from it.
const SETS: [(&str, usize); 3] = [("multiple", 5), ("simple_python", 10), ("irrelevance", 6)];
const CASES: usize = 40;
const MOST_REPLY_TOKENS: u32 = 192;
/// A reply that begins with this much prose is cut, and counts as no call. It is about 24 tokens.
const MOST_PROSE_CHARS: usize = 100;
const MOST_POINTS_LOST: usize = 10;
const MOST_TOKEN_RATIO: f64 = 0.75;

#[derive(Clone, Copy)]
enum Contestant {
    Peer,
    OwnTools,
    AllTools,
}

const CONTESTANTS: [(Contestant, &str); 3] = [
    (Contestant::Peer, "the card's prompt"),
    (Contestant::OwnTools, "Carpel"),
    (Contestant::AllTools, "Carpel, all tools"),
];

/// A contestant's first reply to a case.
#[derive(Default)]
struct Reply {
    calls: Vec<Call>,
    text: String,
    prompt_tokens: u64,
    failure: Option<String>,
}

#[derive(Default)]
struct Score {
    right: [usize; SETS.len()],
    prompt_tokens: u64,
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| format!("{name} is not set; use scripts/bench").into())
}

fn toolchain() -> Result<PathBuf> {
    variable("CARPEL_BENCH_TOOLCHAIN").map(PathBuf::from)
}

pub(crate) async fn run(targets: &mut Targets) -> Result<()> {
    let (toolchain, server) = (toolchain()?, variable("LLAMA_SERVER_URL")?);
    let count = match std::env::var("CARPEL_BENCH_CASES") {
        Ok(count) => count.parse::<usize>()?.clamp(1, CASES),
        Err(_) => CASES,
    };
    let peer = Peer::new(&toolchain, &server)?;
    let pool = bfcl::pool(&bfcl::read(&toolchain, "multiple")?);
    note::run(&server, targets)?;

    let mut scores: [Score; 3] = Default::default();
    for (column, (set, step)) in SETS.into_iter().enumerate() {
        let cases = bfcl::read(&toolchain, set)?;
        // One contestant at a time, so that the server keeps the start of its prompt.
        for ((contestant, name), score) in CONTESTANTS.into_iter().zip(&mut scores) {
            for case in cases.iter().step_by(step).take(count) {
                let (own, question) = (case.tools.iter(), &case.question);
                let reply = match contestant {
                    Contestant::Peer => peer.reply(case)?,
                    Contestant::OwnTools => subject::reply(&server, own, question).await?,
                    Contestant::AllTools => {
                        let mut all = pool.clone();
                        all.extend(own.map(|tool| (tool.name.clone(), tool.clone())));
                        subject::reply(&server, all.values(), question).await?
                    }
                };
                score.right[column] += usize::from(judge(set, case, name, &reply));
                score.prompt_tokens += reply.prompt_tokens;
            }
        }
    }
    report(&scores, count, pool.len(), targets);
    Ok(())
}

fn judge(set: &str, case: &Case, contestant: &str, reply: &Reply) -> bool {
    let is_right = reply.failure.is_none() && case.is_answered_by(&reply.calls);
    let calls = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
    let what = match &reply.failure {
        Some(failure) => format!("failed: {failure}"),
        None if reply.calls.is_empty() => format!("no call: {:?}", reply.text),
        None => Vec::from_iter(calls).join("; "),
    };
    let verdict = if is_right { "right" } else { "wrong" };
    eprintln!("{set}\t{}\t{contestant}\t{verdict}\t{}\t{what}", case.id, reply.prompt_tokens);
    is_right
}

fn report(scores: &[Score; 3], count: usize, pool: usize, targets: &mut Targets) {
    if count < CASES {
        println!("a trial: only {count} of each set's {CASES} cases");
    }
    println!("right of {count}; all tools are {pool} and the case's own");
    let sets = SETS.map(|(set, _)| format!("{set:>15}")).concat();
    println!("{:<18}{sets}   mean prompt tokens", "");
    let [peer, own, all] = scores;
    let ratio = |score: &Score| score.prompt_tokens as f64 / peer.prompt_tokens as f64;
    for ((_, name), score) in CONTESTANTS.into_iter().zip(scores) {
        let right = score.right.map(|right| format!("{right:>15}")).concat();
        let mean = score.prompt_tokens / (count * SETS.len()) as u64;
        println!("{name:<18}{right}   {mean} ({:.2}x)", ratio(score));
    }
    for (column, (set, _)) in SETS.into_iter().enumerate() {
        let [peer, own, all] = [peer, own, all].map(|score| score.right[column]);
        targets.expect(own >= peer, &format!("{set} has {own} right, at least the peer's {peer}"));
        let target = format!(
            "{set} with all tools has {all} right, within {MOST_POINTS_LOST} points of {own}"
        );
        targets.expect(own.saturating_sub(all) * 100 <= MOST_POINTS_LOST * count, &target);
    }
    targets.at_most("the prompt", ratio(own), MOST_TOKEN_RATIO);
}
