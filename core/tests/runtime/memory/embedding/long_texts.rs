//! Texts that are too long for the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use carpel::{Embedder, HostResult, ModelEndpoint, Options, async_trait};
use serde_json::{Value, json};

use super::{meaning, recall, save_all};
use crate::support::App;
use crate::support::server::{Server, response};

/// Refuses a batch that has a text of more than 300 characters.
#[derive(Default)]
struct Small {
    /// The length of each text that it was sent, and whether it embedded it.
    sent: Mutex<Vec<(usize, bool)>>,
    /// It is down for this many more calls.
    outage: Mutex<u32>,
}

impl Small {
    fn vectors(&self, texts: &[String]) -> Option<Vec<Vec<f32>>> {
        let lengths = texts.iter().map(|text| text.chars().count());
        let mut outage = self.outage.lock().unwrap();
        let works = *outage == 0 && lengths.clone().all(|length| length <= 300);
        *outage = outage.saturating_sub(1);
        self.sent.lock().unwrap().extend(lengths.map(|length| (length, works)));
        works.then(|| texts.iter().map(|text| meaning(text)).collect())
    }

    /// Leaves out the short text that tells whether it is down.
    fn lengths(&self, were_embedded: bool) -> Vec<usize> {
        let sent = self.sent.lock().unwrap();
        let chosen = sent.iter().filter(|sent| sent.0 > 5 && sent.1 == were_embedded);
        chosen.map(|sent| sent.0).collect()
    }

    /// As an endpoint that refuses with this status, or else as the app's embedder. The app is
    /// paused, so that no background work races with the test.
    async fn app(self: &Arc<Self>, status: Option<u16>) -> App {
        let app = App::with(|options| self.serve(status, options)).await;
        app.pause().await.unwrap();
        app
    }

    fn serve(self: &Arc<Self>, status: Option<u16>, options: &mut Options) {
        options.limits.recall_timeout = Duration::from_secs(600);
        let model = Arc::clone(self);
        let Some(status) = status else {
            options.hosts.embedder = Some(model);
            return;
        };
        let server = Server::start(move |request| {
            let mut body: Value = serde_json::from_slice(&request.body).unwrap();
            let texts: Vec<String> = serde_json::from_value(body["input"].take()).unwrap();
            let Some(vectors) = model.vectors(&texts) else {
                return response(status, &[], r#"{"error": "no"}"#);
            };
            let data = Value::from_iter(vectors.iter().map(|it| json!({ "embedding": it })));
            response(200, &[], json!({ "data": data }).to_string())
        });
        options.embedding_endpoint = Some(ModelEndpoint::new("small", server.url("/"), ""));
    }
}

#[async_trait]
impl Embedder for Small {
    async fn model_id(&self) -> HostResult<String> {
        Ok("small".into())
    }

    async fn embed(&self, texts: Vec<String>, _is_query: bool) -> HostResult<Vec<Vec<f32>>> {
        Ok(self.vectors(&texts).ok_or("no")?)
    }
}

fn padded(start: &str, length: usize) -> String {
    start.chars().chain(std::iter::repeat('长')).take(length).collect()
}

#[tokio::test]
async fn a_long_memory_or_query_is_halved_until_it_fits_and_no_other_is() {
    for status in [None, Some(400), Some(413), Some(500)] {
        let model = Arc::new(Small::default());
        let app = model.app(status).await;
        let bank = app.memories();
        let (cat, latte) = (padded("cat ", 290), padded("latte ", 3000));
        save_all(&bank, &[&cat, &latte, &padded("", 280), &padded("train ", 400)]).await;
        bank.embed_pending().await.unwrap();
        assert_eq!(model.lengths(true), [290, 250, 280, 200], "{status:?}");

        assert_eq!(recall(&bank, "coffee", 1).await, [latte]);
        let query = format!("pet{}", " zzz".repeat(200));
        assert_eq!(recall(&bank, &query, 1).await, [cat]);
        assert_eq!(bank.progress().await.unwrap().last_error, None);
    }
}

#[tokio::test]
async fn an_outage_shortens_nothing() {
    for status in [None, Some(500)] {
        for calls in 1..=4 {
            let model = Arc::new(Small::default());
            let app = model.app(status).await;
            let bank = app.memories();
            bank.save(&padded("cat ", 290)).await.unwrap();
            *model.outage.lock().unwrap() = calls;
            while bank.embed_pending().await.is_err() {}
            assert_eq!(model.lengths(true), [290]);

            *model.outage.lock().unwrap() = u32::MAX;
            recall(&bank, &padded("pet ", 290), 1).await;
            assert!(model.lengths(false).iter().all(|length| *length == 290));
        }
    }
}

#[tokio::test]
async fn a_rate_limit_that_lets_short_texts_through_shortens_nothing() {
    let model = Arc::new(Small::default());
    let app = model.app(Some(429)).await;
    let (bank, text) = (app.memories(), padded("cat ", 400));
    bank.save(&text).await.unwrap();
    assert_eq!(bank.embed_pending().await.unwrap_err().http_status(), Some(429));
    recall(&bank, &text, 1).await;
    assert!(model.lengths(true).is_empty());
}

#[tokio::test]
async fn a_text_that_is_refused_at_any_length_is_given_up() {
    let model = super::Model::new(super::Mood::Picky);
    let app = model.paused_app().await;
    app.memories().save(&padded("poison ", 3000)).await.unwrap();
    let failure = app.memories().embed_pending().await.unwrap_err();
    assert!(failure.reason().contains("no luck"), "{failure}");
    let texts = model.texts.lock().unwrap();
    let refused = texts.iter().filter(|text| text.starts_with("poison"));
    let lengths = Vec::from_iter(refused.map(|text| text.chars().count()));
    assert_eq!(lengths, [2000, 2000, 1000, 500, 250, 125, 62]);
}
