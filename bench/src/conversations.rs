//! Opening a store with one conversation and with 10,000, and resuming one of them.

use std::path::Path;
use std::time::{Duration, Instant};

use carpel::{Carpel, ContextLimits, InstallOptions, Options, SkillLayer, ToolFormat};

use crate::pages::median;
use crate::{Result, Targets};

const JOURNAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins/journal");
const SKILL: &str =
    "---\nname: tea\ndescription: How to brew tea\n---\nSteep it for three minutes.";
const SIZES: [usize; 2] = [1, 10_000];
const ROUNDS: usize = 101;
const MOST_GROWTH: f64 = 1.5;

pub(crate) async fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let stores = SIZES.map(|size| folder.path().join(size.to_string()));
    for (store, size) in stores.iter().zip(SIZES) {
        fill(store, size).await?;
    }
    let mut samples: [[Vec<Duration>; 2]; 2] = Default::default();
    // In turns, so that a busy spell of the machine slows both alike.
    for round in 0..ROUNDS {
        for ((store, size), [open, resume]) in stores.iter().zip(SIZES).zip(&mut samples) {
            let start = Instant::now();
            let carpel = Carpel::open(store, Options::default()).await?;
            open.push(start.elapsed());
            let (chat, start) =
                (carpel.conversation((round * 97 % size).to_string()), Instant::now());
            chat.tools(ToolFormat::OpenAi, &ContextLimits::default()).await?;
            chat.messages(0).await?;
            resume.push(start.elapsed());
            carpel.close().await?;
        }
    }
    let medians = samples.map(|steps| steps.map(|mut times| median(&mut times)));
    for ((store, size), [open, resume]) in stores.iter().zip(SIZES).zip(medians) {
        let kib = std::fs::metadata(store.join("carpel.db"))?.len() / 1024;
        println!("{size:>6} conversations   open {open:.2?}, resume {resume:.2?}, {kib} KiB");
    }
    for (step, name) in ["opening", "resuming"].iter().enumerate() {
        let growth = medians[1][step].div_duration_f64(medians[0][step]);
        let target = format!("{name} costs {growth:.2}x, at most {MOST_GROWTH}x");
        targets.expect(growth <= MOST_GROWTH, &target);
    }
    Ok(())
}

/// Each conversation has a fixed list, an attached skill and a message.
async fn fill(store: &Path, conversations: usize) -> Result<()> {
    let carpel = Carpel::open(store, Options::default()).await?;
    let offer = carpel.inspect(JOURNAL).await?;
    let installed = carpel.install(&offer, InstallOptions::default()).await?;
    carpel.add_skills_bytes(SKILL.into(), SkillLayer::Pool).await?;
    for number in 0..conversations {
        let chat = carpel.conversation(number.to_string());
        chat.attach_skill("tea").await?;
        chat.refresh().await?;
        chat.inject(&installed.package.id, "Time for tea").await?;
    }
    Ok(carpel.close().await?)
}
