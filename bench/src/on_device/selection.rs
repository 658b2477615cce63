//! How often the right tool is among the four that words alone choose, against stemmed BM25.

use std::process::Command;

use carpel::{ContextLimits, ToolFormat};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{bfcl, subject, toolchain};
use crate::{Result, Targets};

const PEER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/bm25.py");
const CHOSEN: u32 = 4;

pub(crate) async fn run(targets: &mut Targets) -> Result<()> {
    let (toolchain, folder) = (toolchain()?, TempDir::new()?);
    let cases = bfcl::read(&toolchain, "multiple")?;
    let pool = bfcl::pool(&cases);
    let hits = |choices: &[Vec<String>]| {
        let answers = cases.iter().map(|case| case.answer.as_ref());
        let pairs = answers.zip(choices);
        pairs.filter(|(answer, names)| answer.is_some_and(|(name, _)| names.contains(name))).count()
    };

    let carpel = subject::open(&folder, pool.values()).await?;
    let mut choices = Vec::new();
    for case in &cases {
        let mut limits = ContextLimits::default();
        limits.max_tools = Some(CHOSEN);
        limits.relevant_to = Some(case.question.clone());
        let chat = carpel.conversation(case.id.clone());
        let tools: Vec<Value> =
            serde_json::from_str(&chat.tools(ToolFormat::OpenAi, &limits).await?)?;
        if tools.len() > CHOSEN as usize {
            return Err(format!("{} was offered {} tools", case.id, tools.len()).into());
        }
        let names = tools.iter().filter_map(|tool| tool["function"]["name"].as_str());
        choices.push(Vec::from_iter(names.map(str::to_owned)));
    }
    carpel.close().await?;

    let input = folder.path().join("peer.json");
    let tools = Value::from_iter(
        pool.values().map(|tool| json!([tool.name, tool.description, tool.parameters])),
    );
    let questions = Vec::from_iter(cases.iter().map(|case| &case.question));
    let work = json!({ "tools": tools, "questions": questions, "count": CHOSEN });
    std::fs::write(&input, work.to_string())?;
    let output = Command::new(toolchain.with_file_name("python").join("bin/python"))
        .env("PYTHONPATH", toolchain.join("python"))
        .arg(PEER)
        .arg(input)
        .output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let peers: Vec<(String, Vec<Vec<String>>)> = serde_json::from_slice(&output.stdout)?;

    println!("the right tool among {CHOSEN} of {}, for {} questions", pool.len(), cases.len());
    let (ours, mut best) = (hits(&choices), 0);
    println!("{ours:>5}  Carpel");
    for (name, choices) in peers {
        println!("{:>5}  BM25 over {name}", hits(&choices));
        best = best.max(hits(&choices));
    }
    targets.expect(ours > best, &format!("Carpel finds {ours}, more than BM25's {best}"));
    Ok(())
}
