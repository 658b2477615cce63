//! Carpel's benches. Each prints its figures, and holds them against its targets.
#![allow(clippy::print_stderr, clippy::print_stdout)]

mod conversations;
mod memory;
mod on_device;
mod pages;
mod recall;
mod sandbox;

use std::process::ExitCode;

use sandbox::{awake, calls, engines, new_process, peer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A bench is a name here and an arm in `run`.
const NAMES: [&str; 16] = [
    "new-process",
    "first-call",
    "module-wake",
    "warm-call",
    "kotlin",
    "swift",
    "engines",
    "listing",
    "footprint",
    "data",
    "size",
    "idle",
    "conversations",
    "memory",
    "pages",
    "recall",
];

/// These need the `on-device` toolchain, and run only by name.
const BY_NAME: [&str; 2] = ["on-device", "selection"];

/// Each makes the program a child process of one of the benches.
const CHILD_FLAGS: [&str; 6] = [
    memory::FOOTPRINT_FLAG,
    awake::CARPEL,
    awake::BARE,
    engines::SIDE,
    new_process::CARPEL,
    new_process::BARE,
];

/// Counts the targets that were missed.
#[derive(Default)]
struct Targets {
    missed: u32,
}

impl Targets {
    fn expect(&mut self, is_met: bool, target: &str) {
        println!("{}: {target}", if is_met { "met" } else { "MISSED" });
        self.missed += u32::from(!is_met);
    }

    fn at_most(&mut self, what: &str, ratio: f64, most: f64) {
        let target = format!("{what} is {ratio:.2}x, at most {most}x");
        self.expect(ratio <= most, &target);
    }
}

/// Why a bench cannot run here.
fn obstacle(name: &str) -> Option<String> {
    match name {
        "kotlin" | "swift" if !peer::is_ready(name) => Some(format!("run scripts/setup {name}")),
        "warm-call" if !peer::is_ready("node") && !peer::is_ready("kotlin") => {
            Some("it needs a peer: install Node.js, or run scripts/setup kotlin".into())
        }
        "engines" if !peer::is_ready("contained") => Some("run scripts/setup contained".into()),
        "engines" | "footprint" | "idle" | "size" if !cfg!(target_os = "linux") => {
            Some("needs Linux".into())
        }
        "recall" => recall::endpoint().err().map(|reason| reason.to_string()),
        _ => None,
    }
}

async fn run(name: &str, is_named: bool, targets: &mut Targets) -> Result<()> {
    println!("== {name}");
    match obstacle(name) {
        Some(reason) if is_named => return Err(reason.into()),
        Some(reason) => {
            println!("skipped: {reason}");
            return Ok(());
        }
        None => {}
    }
    match name {
        "new-process" => new_process::run(targets).await,
        "first-call" => calls::first(targets).await,
        "module-wake" => calls::module(targets).await,
        "warm-call" => calls::warm(targets).await,
        "kotlin" | "swift" => calls::from(name, targets).await,
        "engines" => engines::run(targets).await,
        "listing" => sandbox::listing::run(targets).await,
        "footprint" => awake::footprint(targets).await,
        "data" => sandbox::data::run(targets).await,
        "size" => sandbox::size::run(targets),
        "idle" => awake::idle(targets).await,
        "conversations" => conversations::run(targets).await,
        "memory" => memory::run(targets).await,
        "pages" => pages::run(targets).await,
        "recall" => recall::run(recall::endpoint()?, targets).await,
        "on-device" => on_device::run(targets).await,
        "selection" => on_device::selection::run(targets).await,
        _ => Err(format!("there is no bench {name}").into()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if let [flag, folder] = arguments.as_slice()
        && CHILD_FLAGS.contains(&flag.as_str())
    {
        match flag.as_str() {
            memory::FOOTPRINT_FLAG => memory::print_footprint(folder).await?,
            engines::SIDE => engines::serve(folder.as_ref()).await?,
            new_process::CARPEL | new_process::BARE => {
                new_process::serve(flag, folder.as_ref()).await?
            }
            flag => awake::serve(flag, folder.as_ref()).await?,
        }
        return Ok(ExitCode::SUCCESS);
    }
    let words = arguments.iter().map(String::as_str);
    let (checks, named): (Vec<_>, Vec<_>) = words.partition(|word| *word == "--check");
    let known = [&NAMES[..], &BY_NAME].concat();
    if !named.iter().all(|name| known.contains(name)) {
        let names = known.join(" ");
        eprintln!("usage: scripts/bench [--check] [NAME...], of: {names}");
        return Ok(ExitCode::from(2));
    }
    let mut targets = Targets::default();
    for name in if named.is_empty() { &NAMES } else { &named[..] } {
        run(name, !named.is_empty(), &mut targets).await?;
    }
    let has_failed = !checks.is_empty() && targets.missed > 0;
    Ok(ExitCode::from(u8::from(has_failed)))
}
