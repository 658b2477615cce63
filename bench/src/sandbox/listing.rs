//! Opening a store and listing its tools, with no plugins, 100 and 1,000.

use std::time::Instant;

use carpel::ToolFormat;

use super::show;
use super::subject::{self, Subject};
use crate::{Result, Targets};

const SIZES: [usize; 3] = [0, 100, 1000];
const TOOLS_A_PLUGIN: usize = 3;
const ROUNDS: usize = 51;

pub(crate) async fn run(targets: &mut Targets) -> Result<()> {
    let mut stores = Vec::new();
    for size in SIZES {
        stores.push((size, Subject::install(size, 0).await?, Vec::new()));
    }
    for _ in 0..ROUNDS {
        for (size, subject, times) in &mut stores {
            let start = Instant::now();
            let carpel = subject::open(subject.folder()).await?;
            let tools = carpel.tools(ToolFormat::OpenAi).await?;
            times.push(start.elapsed());
            carpel.close().await?;
            if tools.matches(r#""type":"function""#).count() != *size * TOOLS_A_PLUGIN {
                return Err(format!("the list of {size} plugins is incomplete").into());
            }
        }
    }
    let medians = Vec::from_iter(stores.iter_mut().map(|(size, _, times)| {
        let includes =
            format!("opens a store that exists, and lists {} tools", *size * TOOLS_A_PLUGIN);
        show(&format!("{size} plugins"), times, &includes)
    }));
    targets.at_most("100 plugins over none", medians[1] / medians[0], 5.0);
    targets.at_most("1,000 plugins over 100", medians[2] / medians[1], 12.0);
    Ok(())
}
