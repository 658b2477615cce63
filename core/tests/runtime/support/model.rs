//! A loopback server that speaks OpenAI's Chat Completions, and refuses what that API refuses.

use serde_json::{Value, json};

use super::server::{Server, response};

/// `answer` gets each sound request, and gives the assistant's message.
pub(crate) fn chat_server(answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Server {
    raw_chat_server(move |body| completion(answer(body)))
}

/// `answer` gets each sound request, and gives the whole HTTP response.
pub(crate) fn raw_chat_server(
    answer: impl Fn(&Value) -> Vec<u8> + Send + Sync + 'static,
) -> Server {
    Server::start(move |request| {
        if request.method == "GET" {
            return response(404, &[], "");
        }
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        match fault_in(&request.path, &body) {
            Some(fault) => refusal(400, fault),
            None => answer(&body),
        }
    })
}

pub(crate) fn refusal(status: u16, message: &str) -> Vec<u8> {
    let body = json!({ "error": { "message": message } });
    response(status, &[], body.to_string())
}

pub(crate) fn completion(message: Value) -> Vec<u8> {
    let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
    let cached = json!({ "cached_tokens": 3 });
    let usage =
        json!({ "prompt_tokens": 10, "completion_tokens": 5, "prompt_tokens_details": cached });
    let completion = json!({ "object": "chat.completion", "choices": [choice], "usage": usage });
    response(200, &[], completion.to_string())
}

fn fault_in(path: &str, body: &Value) -> Option<&'static str> {
    let mut unanswered: Vec<&Value> = Vec::new();
    let (mut last_role, mut ids) = ("", Vec::new());
    for message in body["messages"].as_array().unwrap() {
        // Gemma's and Mistral's chat templates insist on this, and some hosted APIs on the next.
        let has_pictures = message["content"].is_array();
        if message["role"] == "user" && !has_pictures && matches!(last_role, "user" | "tool") {
            return Some("the roles must alternate");
        }
        if message["content"] == "" && message["tool_calls"].is_null() {
            return Some("a message is empty");
        }
        last_role = message["role"].as_str().unwrap();
        if message["role"] == "tool" {
            let Some(place) = unanswered.iter().position(|id| **id == message["tool_call_id"])
            else {
                return Some("a result has no call");
            };
            unanswered.remove(place);
        } else if !unanswered.is_empty() {
            return Some("a call has no result");
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            if serde_json::from_str::<Value>(arguments).is_err()
                || ids.contains(&&call["id"])
                || call["function"]["name"] == ""
            {
                return Some("a call is malformed");
            }
            unanswered.push(&call["id"]);
            ids.push(&call["id"]);
        }
    }
    let is_sound =
        path == "/v1/chat/completions" && body["model"].is_string() && body["tools"] != json!([]);
    (!is_sound || !unanswered.is_empty()).then_some("the request is malformed")
}

pub(crate) fn says(text: &str) -> Value {
    json!({ "role": "assistant", "content": text })
}

/// Each call is a name and its arguments.
pub(crate) fn calls(calls: &[(&str, &str)]) -> Value {
    let calls = calls.iter().enumerate().map(|(n, (name, arguments))| {
        let function = json!({ "name": name, "arguments": arguments });
        json!({ "id": format!("call_{n}"), "type": "function", "function": function })
    });
    json!({ "role": "assistant", "content": null, "tool_calls": calls.collect::<Value>() })
}

/// Answers a question with `reply`, and tools' results by repeating them.
pub(crate) fn calling(reply: Value) -> Server {
    chat_server(move |body| {
        let messages = body["messages"].as_array().unwrap().iter().rev();
        let results = messages.take_while(|message| message["role"] == "tool");
        let mut results: Vec<_> =
            results.map(|result| result["content"].as_str().unwrap()).collect();
        results.reverse();
        if results.is_empty() { reply.clone() } else { says(&results.join(" ")) }
    })
}
