//! How often recall finds the right memory: by words, by vectors, and by both.

use std::env;

use carpel::{Carpel, Memories, ModelEndpoint, Options};
use serde::Deserialize;

use crate::{Result, Targets};

const SETS: [(&str, &str); 2] = [
    ("tuning", include_str!("../data/recall-tuning.tsv")),
    ("report", include_str!("../data/recall-report.tsv")),
];
const MODEL: &str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
const KINDS: [&str; 4] = ["paraphrase", "exact", "cross-language", "all"];
const METHODS: [&str; 3] = ["words", "vectors", "both"];
const DEPTH: u32 = 10;

/// Where each method put the right memory, from 0, if among the first `DEPTH`.
struct Outcome {
    kind: &'static str,
    ranks: [Option<usize>; METHODS.len()],
}

pub(crate) fn endpoint() -> Result<ModelEndpoint> {
    let url = env::var("CARPEL_EMBEDDINGS_URL")
        .map_err(|_| "set CARPEL_EMBEDDINGS_URL to the base URL of a local /embeddings server")?;
    let model = env::var("CARPEL_EMBEDDINGS_MODEL").unwrap_or_else(|_| MODEL.to_owned());
    Ok(ModelEndpoint::new(model, url, ""))
}

pub(crate) async fn run(endpoint: ModelEndpoint, targets: &mut Targets) -> Result<()> {
    for (name, data) in SETS {
        let outcomes = evaluate(data, &endpoint).await?;
        println!("{name} set: first, among three, mean reciprocal rank");
        for kind in KINDS {
            let of_kind = outcomes.iter().filter(|o| kind == "all" || kind == o.kind);
            let of_kind: Vec<_> = of_kind.collect();
            let scores = [0, 1, 2].map(|method| scores(&of_kind, method));
            print!("  {kind:15}{:4}", of_kind.len());
            for (method, [first, three, reciprocal]) in METHODS.iter().zip(scores) {
                print!("   {method} {first:.3} {three:.3} {reciprocal:.3}");
            }
            println!();
            if (name, kind) == ("report", "all") {
                let [words, vectors, both] = scores;
                let is_best = (0..both.len()).all(|at| both[at] >= words[at].max(vectors[at]));
                targets.expect(is_best, "both is no worse than either, by each measure");
            }
        }
    }
    Ok(())
}

fn scores(outcomes: &[&Outcome], method: usize) -> [f64; 3] {
    let measures: [fn(usize) -> f64; 3] =
        [|rank| f64::from(rank == 0), |rank| f64::from(rank < 3), |rank| 1.0 / (rank + 1) as f64];
    measures.map(|measure| {
        let ranks = outcomes.iter().filter_map(|outcome| outcome.ranks[method]);
        ranks.map(measure).fold(0.0, |sum, score| sum + score) / outcomes.len() as f64
    })
}

async fn evaluate(data: &'static str, endpoint: &ModelEndpoint) -> Result<Vec<Outcome>> {
    let lines = data.lines().filter(|line| !line.starts_with('#'));
    let mut rows: Vec<Vec<_>> = lines.map(|line| line.split('\t').collect()).collect();
    // Ties go to the newer memory, so the file's order must not count.
    fastrand::Rng::with_seed(1).shuffle(&mut rows);

    let folder = tempfile::tempdir()?;
    let by_words = Carpel::open(folder.path(), Options::default()).await?.memories();
    let mut vectors = Vec::new();
    for row in &rows {
        by_words.save(row[0]).await?;
        vectors.push(embed(endpoint, row[0])?);
    }
    let mut options = Options::default();
    options.embedding_endpoint = Some(endpoint.clone());
    // A slow server must not turn this into a measure of the fallback.
    options.limits.recall_timeout = options.limits.embedding_timeout;
    let by_both = Carpel::open(folder.path(), options).await?.memories();
    by_both.embed_pending().await?;

    let mut outcomes = Vec::new();
    for (row, right) in rows.iter().zip(&vectors) {
        let [memory, kind, query] = row[..] else {
            continue;
        };
        let asked = embed(endpoint, query)?;
        let is_nearer = |other: &&Vec<f32>| cosine(&asked, other) > cosine(&asked, right);
        let nearer = vectors.iter().filter(is_nearer).count();
        let ranks = [
            rank(&by_words, query, memory).await?,
            Some(nearer).filter(|rank| *rank < DEPTH as usize),
            rank(&by_both, query, memory).await?,
        ];
        outcomes.push(Outcome { kind, ranks });
    }
    Ok(outcomes)
}

async fn rank(bank: &Memories, query: &str, right: &str) -> Result<Option<usize>> {
    let found = bank.recall(query, DEPTH).await?;
    Ok(found.iter().position(|memory| memory.content == right))
}

/// Carpel never ranks by vectors alone, so the bench does that itself, exactly.
fn embed(endpoint: &ModelEndpoint, text: &str) -> Result<Vec<f32>> {
    #[derive(Deserialize)]
    struct Answer {
        data: (Item,),
    }
    #[derive(Deserialize)]
    struct Item {
        embedding: Vec<f32>,
    }
    let url = format!("{}/embeddings", endpoint.base_url.trim_end_matches('/'));
    let body = serde_json::json!({ "model": endpoint.model_id, "input": [text] });
    let request = ureq::post(url).config().proxy(None).build();
    let response = request.content_type("application/json").send(body.to_string())?;
    let answer: Answer = serde_json::from_str(&response.into_body().read_to_string()?)?;
    Ok(answer.data.0.embedding)
}

fn cosine(one: &[f32], other: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(one, other) / (dot(one, one) * dot(other, other)).sqrt()
}
