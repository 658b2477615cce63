//! The built-in client for an OpenAI-compatible `/embeddings`.

use std::time::Duration;

use carpel::{Carpel, Memories, ModelEndpoint, Options};
use serde_json::{Value, json};

use super::{TEXTS, meaning, recall, save_all, until_embedded};
use crate::support::App;
use crate::support::server::{Server, response};

async fn served_by(server: &Server, app: &App) -> Memories {
    let mut options = Options::default();
    options.embedding_endpoint = Some(ModelEndpoint::new("mini", server.url("/v1/"), "sk-secret"));
    options.limits.recall_timeout = Duration::from_secs(600);
    Carpel::open(app.folder.path(), options).await.unwrap().memories()
}

#[tokio::test]
async fn the_built_in_client_speaks_the_embeddings_protocol() {
    let server = Server::start(|request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let texts = body["input"].as_array().unwrap().iter().enumerate();
        let item = |(index, text): (usize, &Value)| json!({"index": index, "embedding": meaning(text.as_str().unwrap())});
        let data: Value = texts.rev().map(item).collect();
        response(200, &[], json!({"object": "list", "data": data}).to_string())
    });
    let plain = App::new().await;
    save_all(&plain.memories(), &TEXTS).await;
    plain.memories().save(&"长".repeat(3000)).await.unwrap();
    let bank = served_by(&server, &plain).await;
    until_embedded(&bank, 4).await;
    assert_eq!(recall(&bank, "coffee", 1).await, ["drinks latte"]);

    let request = &server.requests()[0];
    assert_eq!((&*request.method, &*request.path), ("POST", "/v1/embeddings"));
    assert_eq!(request.header("authorization"), Some("Bearer sk-secret"));
    let input = [TEXTS[0], TEXTS[1], TEXTS[2], &"长".repeat(2000)];
    let body: Value = serde_json::from_slice(&request.body).unwrap();
    assert_eq!(body, json!({"model": "mini", "input": input}));
}

#[tokio::test]
async fn an_endpoints_bad_answer_is_reported_without_the_key() {
    for (status, body, complaint) in [
        (401, r#"{"error": {"message": "bad key sk-secret"}}"#, "401: bad key"),
        (200, "<html>", "<html>"),
        (200, r#"{"data": [{"embedding": [null]}]}"#, "no list of embeddings"),
        (200, r#"{"data": [{"embedding": [1e300]}]}"#, "no number"),
        (200, r#"{"data": [{"index": 4, "embedding": [1]}]}"#, "not numbered"),
        (200, r#"{"data": []}"#, "0 vectors"),
    ] {
        let server = Server::start(move |_| response(status, &[], body));
        let plain = App::new().await;
        let bank = served_by(&server, &plain).await;
        bank.save("has a cat").await.unwrap();
        assert_eq!(recall(&bank, "cat", 1).await, ["has a cat"]);
        let reason = bank.embed_pending().await.unwrap_err().to_string();
        assert!(reason.contains(complaint) && !reason.contains("sk-secret"), "{reason}");
    }
}
