//! The memory bank with an embedder, sound and unsound.

mod endpoint;
mod long_texts;

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use carpel::{Carpel, Embedder, HostResult, Memories, Memory, Options, async_trait};
use serde_json::json;

use super::{count, eval, evaluator, recall, save_all};
use crate::support::{App, Calls, ID, eventually, script};

/// A text's vector says which of these topics it mentions.
const TOPICS: [&[&str]; 3] = [&["latte", "coffee", "咖啡"], &["cat", "pet"], &["train", "commute"]];
const TEXTS: [&str; 3] = ["drinks latte", "has a cat", "takes the train"];

fn meaning(text: &str) -> Vec<f32> {
    let mentions = TOPICS.map(|words| f32::from(words.iter().any(|word| text.contains(word))));
    [&mentions[..], &[0.1]].concat()
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mood {
    #[default]
    Sound,
    /// Another model, whose vectors mean nothing to the first.
    Renamed,
    /// The same name, and vectors of another size.
    Wider,
    /// Never answers for a text with "stall" in it, and refuses one with "poison".
    Picky,
    Down,
    Hanging,
    Panicking,
    NotANumber,
    Zeros,
    Empty,
    OneTooMany,
    Restless,
}

#[derive(Default)]
struct Model {
    mood: Mutex<Mood>,
    texts: Mutex<Vec<String>>,
    calls: AtomicUsize,
    /// Each call that has not ended holds a clone.
    running: Arc<()>,
}

impl Model {
    fn new(mood: Mood) -> Arc<Self> {
        let model = Arc::new(Self::default());
        model.turn(mood);
        model
    }

    fn turn(&self, mood: Mood) {
        *self.mood.lock().unwrap() = mood;
    }

    fn times_sent(&self, text: &str) -> usize {
        self.texts.lock().unwrap().iter().filter(|sent| *sent == text).count()
    }

    async fn until_running(&self, calls: usize) {
        eventually(async || (Arc::strong_count(&self.running) == calls + 1).then_some(())).await;
    }

    fn serve(self: &Arc<Self>, options: &mut Options) {
        options.hosts.embedder = Some(self.clone());
        options.limits.recall_timeout = Duration::from_secs(600);
        options.limits.embedding_timeout = Duration::from_secs(600);
    }

    async fn app(self: &Arc<Self>) -> App {
        App::with(|options| self.serve(options)).await
    }

    /// No background work races with its `embed_pending`.
    async fn paused_app(self: &Arc<Self>) -> App {
        let app = self.app().await;
        app.pause().await.unwrap();
        app
    }

    /// Another runtime on the same store, with a connection and vectors of its own.
    async fn beside(self: &Arc<Self>, app: &App) -> Memories {
        let mut options = Options::default();
        self.serve(&mut options);
        Carpel::open(app.folder.path(), options).await.unwrap().memories()
    }
}

#[async_trait]
impl Embedder for Model {
    async fn model_id(&self) -> HostResult<String> {
        let is_renamed = *self.mood.lock().unwrap() == Mood::Renamed;
        Ok(if is_renamed { "second" } else { "first" }.to_owned())
    }

    async fn embed(&self, texts: Vec<String>, _is_query: bool) -> HostResult<Vec<Vec<f32>>> {
        let (_running, mood) = (Arc::clone(&self.running), *self.mood.lock().unwrap());
        let calls = self.calls.fetch_add(1, SeqCst);
        self.texts.lock().unwrap().extend(texts.clone());
        let is_picky_about = |word| mood == Mood::Picky && texts.iter().any(|t| t.contains(word));
        if mood == Mood::Hanging || is_picky_about("stall") {
            std::future::pending::<()>().await;
        }
        if mood == Mood::Down || is_picky_about("poison") {
            return Err("no luck".into());
        }
        let mut vectors: Vec<_> = texts.iter().map(|text| meaning(text)).collect();
        match mood {
            Mood::Renamed => vectors.iter_mut().for_each(|vector| vector.rotate_left(1)),
            Mood::Wider => vectors.iter_mut().for_each(|vector| vector.insert(0, 0.0)),
            Mood::Restless => vectors.iter_mut().for_each(|vector| vector.resize(5 + calls, 0.0)),
            Mood::Panicking => panic!("as asked"),
            Mood::NotANumber => vectors[0][1] = f32::NAN,
            Mood::Zeros => vectors[0].fill(0.0),
            Mood::Empty => vectors[0].clear(),
            Mood::OneTooMany => vectors.push(meaning("")),
            _ => {}
        }
        Ok(vectors)
    }
}

/// Waits for the background work, and asks for none.
async fn until_embedded(bank: &Memories, memories: u64) {
    eventually(async || {
        let progress = bank.progress().await.unwrap();
        (progress.embedded == memories && progress.last_error.is_none()).then_some(())
    })
    .await;
}

#[tokio::test]
async fn recall_goes_by_meaning_and_an_exact_name_still_wins() {
    let model = Model::new(Mood::Sound);
    let app = model.app().await;
    let bank = app.memories();
    save_all(&bank, &["the cat Biscuit", "the cat Admiral", "train G7314"]).await;
    save_all(&bank, &["drinks latte", "likes mornings"]).await;
    until_embedded(&bank, 5).await;

    assert_eq!(recall(&bank, "咖啡", 1).await, ["drinks latte"]);
    assert_eq!(recall(&bank, "pet Biscuit", 2).await, ["the cat Biscuit", "the cat Admiral"]);
    // By meaning alone this is nearest to the memory that has no topic.
    assert_eq!(recall(&bank, "G7314", 1).await, ["train G7314"]);
    assert_eq!(recall(&bank, "anything", 99).await.len(), 5);
    app.release_memory();
    assert_eq!(recall(&bank, "coffee", 1).await, ["drinks latte"]);
    assert_eq!(model.times_sent("drinks latte"), 1);
}

#[tokio::test]
async fn the_embedder_is_told_a_query_from_a_memory() {
    struct Recording(Mutex<Vec<String>>);
    #[async_trait]
    impl Embedder for Recording {
        async fn model_id(&self) -> HostResult<String> {
            Ok("recording".into())
        }
        async fn embed(&self, texts: Vec<String>, is_query: bool) -> HostResult<Vec<Vec<f32>>> {
            self.0.lock().unwrap().push(format!("{} {is_query}", texts[0]));
            Ok(vec![vec![1.0]])
        }
    }
    let model = Arc::new(Recording(Mutex::default()));
    let app = App::with(|options| options.hosts.embedder = Some(model.clone())).await;
    save_all(&app.memories(), &["latte"]).await;
    until_embedded(&app.memories(), 1).await;
    recall(&app.memories(), "coffee", 1).await;
    assert_eq!(*model.0.lock().unwrap(), ["latte false", "coffee true"]);
}

#[tokio::test]
async fn recall_by_vectors_gives_the_exact_order() {
    struct Seeded;
    fn vector(text: &str) -> Vec<f32> {
        let mut random = fastrand::Rng::with_seed(text.parse().unwrap());
        // Some models have one large value, which leaves fewer bits for the rest.
        (0..70).map(|_| random.f32() - 0.3).chain([3.0]).collect()
    }
    #[async_trait]
    impl Embedder for Seeded {
        async fn model_id(&self) -> HostResult<String> {
            Ok("seeded".into())
        }
        async fn embed(&self, texts: Vec<String>, _is_query: bool) -> HostResult<Vec<Vec<f32>>> {
            Ok(texts.iter().map(|text| vector(text)).collect())
        }
    }
    let app = App::with(|options| {
        options.hosts.embedder = Some(Arc::new(Seeded));
        options.limits.recall_timeout = Duration::from_secs(600);
    })
    .await;
    let bank = app.memories();
    // More than one step of loading.
    let mut all = Vec::new();
    for number in 0..2200 {
        all.push(bank.save(&number.to_string()).await.unwrap());
    }
    bank.embed_pending().await.unwrap();
    for query in ["9001", "9002", "9003"] {
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let cosine = |memory: &Memory| {
            let (own, asked) = (vector(&memory.content), vector(query));
            dot(&own, &asked) / (dot(&own, &own) * dot(&asked, &asked)).sqrt()
        };
        all.sort_by_cached_key(|memory| (-1e7 * cosine(memory)) as i64);
        let check = async |exact: &[Memory]| {
            let found = bank.recall(query, 10).await.unwrap();
            assert_eq!(found.len(), 10);
            // Stored values have 16 bits, so two that are this close may swap.
            let is_right = |at: usize| (cosine(&found[at]) - cosine(&exact[at])).abs() < 5e-5;
            assert!((0..10).all(is_right), "{found:?}");
        };
        check(&all).await;
        // More than the spare candidates, which would hide vectors that were not dropped.
        for memory in all.drain(..40) {
            bank.delete(memory.id).await.unwrap();
        }
        check(&all).await;
    }
}

#[tokio::test]
async fn an_unsound_embedder_loses_nothing() {
    for (mood, complaint) in [
        (Mood::Down, "no luck"),
        (Mood::Panicking, "panicked"),
        (Mood::NotANumber, "no number"),
        (Mood::Zeros, "all zeros"),
        (Mood::Empty, "the embedder gave"),
        (Mood::OneTooMany, "vectors for"),
    ] {
        let model = Model::new(mood);
        let app = model.app().await;
        let bank = app.memories();
        save_all(&bank, &TEXTS).await;
        assert_eq!(recall(&bank, "latte", 3).await, ["drinks latte"], "{mood:?}");
        let failure = bank.embed_pending().await.unwrap_err();
        assert!(failure.reason().contains(complaint), "{failure}");
        let progress = bank.progress().await.unwrap();
        assert_eq!((progress.embedded, progress.total), (0, 3));
        assert!(progress.last_error.unwrap().contains(complaint));

        model.turn(Mood::Sound);
        recall(&bank, "coffee", 1).await;
        until_embedded(&bank, 3).await;
        assert_eq!(recall(&bank, "coffee", 1).await, ["drinks latte"]);
    }
}

#[tokio::test]
async fn a_failed_embedder_is_left_alone_until_there_is_a_reason() {
    let model = Model::new(Mood::Down);
    let plain = App::new().await;
    save_all(&plain.memories(), &TEXTS).await;
    let refusal = plain.memories().embed_pending().await.unwrap_err();
    assert_eq!(refusal.code(), "not_available");

    let bank = model.beside(&plain).await;
    eventually(async || bank.progress().await.unwrap().last_error).await;
    tokio::time::sleep(Duration::from_millis(300)).await;
    // The batch, and the text that tells whether the batch was at fault.
    assert_eq!(model.calls.load(SeqCst), 2);
    model.turn(Mood::Sound);
    bank.save("a reason").await.unwrap();
    until_embedded(&bank, 4).await;
}

#[tokio::test]
async fn a_hanging_embedder_holds_up_no_save_and_is_dropped_at_the_close() {
    let model = Model::new(Mood::Hanging);
    let app = App::with(|options| {
        model.serve(options);
        options.limits.recall_timeout = Duration::from_millis(50);
    })
    .await;
    let (bank, plugin) = (app.memories(), app.add(evaluator(ID)).await);
    save_all(&bank, &TEXTS).await;
    assert_eq!(recall(&bank, "cat", 3).await, ["has a cat"]);
    let code = "memoryBank.save('tea'); memoryBank.recall('tea').length";
    assert_eq!(eval(&plugin, code).await, 1);
    let reason = bank.progress().await.unwrap().last_error.unwrap();
    assert!(reason.contains("within 0.05 s"), "{reason}");

    model.until_running(1).await;
    let (pending, closed) = tokio::join!(bank.embed_pending(), app.close());
    assert_eq!((pending.unwrap_err().code(), closed), ("closed", Ok(())));
    model.until_running(0).await;
}

#[tokio::test]
async fn a_plugins_deadline_ends_its_wait_for_the_embedder() {
    let model = Model::new(Mood::Hanging);
    let app = model.app().await;
    let plugin = app.add(script("exports.ask = () => memoryBank.recall('tea');")).await;
    assert_eq!(plugin.within(300, "ask").await.unwrap_err().code(), "timeout");
    model.until_running(0).await;
}

#[tokio::test]
async fn cancelling_keeps_the_vectors_made_so_far() {
    let model = Model::new(Mood::Picky);
    let app = model.paused_app().await;
    let bank = app.memories();
    bank.save("first").await.unwrap();
    bank.embed_pending().await.unwrap();
    save_all(&bank, &["quick"; 40]).await;
    bank.save("stall").await.unwrap();

    let stalled = eventually(async || (model.times_sent("stall") > 0).then_some(()));
    tokio::select! {
        result = bank.embed_pending() => panic!("{result:?}"),
        () = stalled => {}
    }
    model.until_running(0).await;
    assert_eq!(bank.progress().await.unwrap().embedded, 33);
    model.turn(Mood::Sound);
    bank.embed_pending().await.unwrap();
    until_embedded(&bank, 42).await;
}

#[tokio::test]
async fn a_refused_text_holds_up_no_other_and_is_still_recalled() {
    let model = Model::new(Mood::Picky);
    let plain = App::new().await;
    let refused = plain.memories().save("poison ivy").await.unwrap();
    save_all(&plain.memories(), &TEXTS).await;
    let bank = model.beside(&plain).await;
    let reason = eventually(async || bank.progress().await.unwrap().last_error).await;
    assert!(reason.starts_with(&format!("memory {}: ", refused.id)), "{reason}");
    assert_eq!(bank.progress().await.unwrap().embedded, 3);
    assert_eq!(recall(&bank, "ivy", 1).await, ["poison ivy"]);

    let tries = model.times_sent("poison ivy");
    bank.save("later").await.unwrap();
    eventually(async || (bank.progress().await.unwrap().embedded == 4).then_some(())).await;
    assert_eq!(model.times_sent("poison ivy"), tries);
    model.turn(Mood::Sound);
    bank.embed_pending().await.unwrap();
    until_embedded(&bank, 5).await;
}

#[tokio::test]
async fn another_model_or_size_gets_vectors_of_its_own() {
    for mood in [Mood::Renamed, Mood::Wider] {
        let model = Model::new(Mood::Sound);
        let app = model.app().await;
        let bank = app.memories();
        save_all(&bank, &TEXTS).await;
        bank.embed_pending().await.unwrap();
        assert_eq!(recall(&bank, "pet", 1).await, ["has a cat"]);

        model.turn(mood);
        assert_eq!(recall(&bank, "cat", 1).await, ["has a cat"]);
        until_embedded(&bank, 3).await;
        assert_eq!(recall(&bank, "pet", 1).await, ["has a cat"]);

        model.turn(Mood::Sound);
        assert_eq!(recall(&bank, "commute", 1).await, ["takes the train"]);
        assert_eq!(model.times_sent("has a cat"), 2, "going back is free");
    }
}

#[tokio::test]
async fn an_embedder_that_keeps_changing_is_given_up_and_its_vectors_dropped() {
    let model = Model::new(Mood::Restless);
    let app = model.paused_app().await;
    let bank = app.memories();
    save_all(&bank, &["tea"; 40]).await;
    let failure = bank.embed_pending().await.unwrap_err();
    assert!(failure.reason().contains("keeps changing"), "{failure}");
    assert_eq!(count(&app, "memory_spaces"), 2);
    model.turn(Mood::Sound);
    bank.embed_pending().await.unwrap();
    until_embedded(&bank, 40).await;
    assert_eq!(count(&app, "memory_spaces"), 2);
}

#[tokio::test]
async fn another_runtimes_saves_and_deletes_are_seen() {
    let model = Model::new(Mood::Sound);
    let app = model.app().await;
    let (bank, other) = (app.memories(), model.beside(&app).await);
    let cat = bank.save("has a cat").await.unwrap();
    bank.embed_pending().await.unwrap();
    assert_eq!(recall(&bank, "coffee", 5).await, ["has a cat"]);

    // One in and one out, so that the totals alone would show no change.
    other.save("drinks latte").await.unwrap();
    other.embed_pending().await.unwrap();
    other.delete(cat.id).await.unwrap();
    assert_eq!(recall(&bank, "coffee", 5).await, ["drinks latte"]);
    assert_eq!(count(&app, "memory_vectors"), 1);
}

#[tokio::test]
async fn meaning_stays_within_a_plugins_scope_and_a_trial_sends_nothing() {
    let model = Model::new(Mood::Sound);
    let app = model.app().await;
    app.add(script("memoryBank.save('tried'); memoryBank.recall('tried');").with("id", "a.b"))
        .await;
    let plugin = app.add(evaluator(ID)).await;
    // More than the spare candidates, and all nearer than the plugin's own.
    save_all(&app.memories(), &["drinks latte"; 30]).await;
    app.memories().embed_pending().await.unwrap();
    let ask = "memoryBank.recall('coffee', 1).map((memory) => memory.content)";
    assert_eq!(eval(&plugin, ask).await, json!([]));

    eval(&plugin, "memoryBank.save('has a cat')").await;
    until_embedded(&app.memories(), 31).await;
    assert_eq!(eval(&plugin, ask).await, json!(["has a cat"]));
    plugin.grant("memory").await.unwrap();
    assert_eq!(eval(&plugin, ask).await, json!(["drinks latte"]));
    plugin.purge().await.unwrap();
    assert_eq!(count(&app, "memory_vectors"), 30);
    assert_eq!(model.times_sent("tried"), 0);
}
