//! Opening and searching the notes plugin's page, on 1,000 rows and on 10,000.

use std::path::Path;
use std::time::{Duration, Instant};

use carpel::{Carpel, InstallOptions, Options, PageEvent, PageOptions, PageView, Plugin, ViewNode};
use fastrand::Rng;
use serde_json::json;

use crate::{Result, Targets};

const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins/notes");
const SIZES: [usize; 2] = [1_000, 10_000];
const ROUNDS: usize = 51;
const MOST_GROWTH: f64 = 12.0;
const WORDS: [&str; 8] = ["Orange", "train", "café", "balcony", "橘子", "火车", "咖啡", "阳台"];

#[derive(Default)]
struct Samples {
    open: Vec<Duration>,
    search: Vec<Duration>,
    most_cards: usize,
    view_bytes: usize,
}

pub(crate) async fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut subjects = Vec::new();
    for rows in SIZES {
        let plugin = fill(&folder.path().join(rows.to_string()), rows).await?;
        subjects.push((plugin, Samples::default()));
    }
    // In turns, so that a busy spell of the machine slows both alike.
    for round in 0..ROUNDS {
        for (plugin, samples) in &mut subjects {
            samples.take(plugin, WORDS[round % WORDS.len()]).await?;
        }
    }
    let mut medians = Vec::new();
    for (rows, (_, samples)) in SIZES.iter().zip(&mut subjects) {
        let (open, search) = (median(&mut samples.open), median(&mut samples.search));
        let (cards, bytes) = (samples.most_cards, samples.view_bytes);
        println!("{rows:>6} rows   open {open:.2?}, search {search:.2?}, {cards} cards, {bytes} B");
        medians.push([open, search]);
    }
    for (step, name) in ["opening", "searching"].iter().enumerate() {
        let growth = medians[1][step].div_duration_f64(medians[0][step]);
        let target = format!("{name} costs {growth:.1}x, at most {MOST_GROWTH}x");
        targets.expect(growth <= MOST_GROWTH, &target);
    }
    let window = PageOptions::default().window as usize;
    let is_one_window = subjects.iter().all(|(_, seen)| seen.most_cards == window);
    targets.expect(is_one_window, "a view carries one window of cards");
    Ok(())
}

async fn fill(store: &Path, rows: usize) -> Result<Plugin> {
    let carpel = Carpel::open(store, Options::default()).await?;
    let offer = carpel.inspect(NOTES).await?;
    let installed = carpel.install(&offer, InstallOptions::default()).await?;
    let plugin = carpel.plugin(installed.package.id);
    let mut random = Rng::with_seed(1);
    let mut words = |count| {
        let words = (0..count).map(|_| WORDS[random.usize(..WORDS.len())]);
        Vec::from_iter(words).join(" ")
    };
    for row in 0..rows {
        let note = json!({ "title": words(3), "text": words(20), "category": words(1) });
        let key = format!("note:{row:05}");
        plugin.set_data(&key, &note.to_string()).await?;
    }
    Ok(plugin)
}

impl Samples {
    async fn take(&mut self, plugin: &Plugin, word: &str) -> Result<()> {
        let start = Instant::now();
        let page = plugin.open_page(&PageOptions::default()).await?;
        let opened = page.view().await?;
        self.open.push(start.elapsed());

        let (id, value) = ("search_bar".to_owned(), format!("{word} {word}"));
        let start = Instant::now();
        let found = page.send(PageEvent::Input { id, value }).await?;
        self.search.push(start.elapsed());
        for view in [opened, found] {
            self.most_cards = self.most_cards.max(cards(&view));
            self.view_bytes = self.view_bytes.max(serde_json::to_vec(&view)?.len());
        }
        Ok(())
    }
}

fn cards(view: &PageView) -> usize {
    let count = |node: &ViewNode| match node {
        ViewNode::Cards(list) => list.cards.len(),
        _ => 0,
    };
    view.nodes.iter().map(count).sum()
}

pub(crate) fn median(times: &mut [Duration]) -> Duration {
    times.sort();
    times[times.len() / 2]
}
