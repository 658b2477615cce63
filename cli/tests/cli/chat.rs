//! What `chat` shows of a turn, and its changes to a history.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::model::{calling, calls, chat_server, raw_chat_server, refusal, says};
use crate::server::{Server, response};
use crate::support::{Home, PNG, Ran, each};

fn chat(home: &Home, server: &Server, arguments: &[&str]) -> Ran {
    home.run(&[&["chat", "--model-url", &server.url("/v1")], arguments].concat())
}

fn streamed(deltas: &[Value], finish_reason: &str) -> Vec<u8> {
    let choices = deltas.iter().map(|delta| json!({ "delta": delta }));
    let choices = choices.chain([json!({ "delta": {}, "finish_reason": finish_reason })]);
    let events = choices.map(|choice| format!("data: {}\n\n", json!({ "choices": [choice] })));
    let body = String::from_iter(events) + "data: [DONE]\n\n";
    response(200, &[("Content-Type", "text/event-stream")], body)
}

/// A home with the one tool `act`.
fn with_tool(script: &str) -> Home {
    let home = Home::with(&[]);
    let text = json!({ "name": "text", "type": "string" });
    let tool = json!({ "name": "act", "description": "Acts", "parameters": [text] });
    let keys = json!({ "allowedHosts": [], "tools": [tool] });
    home.ok(&["install", &home.plugin(&keys, script), "--yes"]);
    home
}

fn texts(home: &Home) -> Value {
    each(&home.ok(&["conversation", "c"])["messages"], "text")
}

#[cfg(unix)]
#[test]
fn words_are_printed_before_the_reply_ends_and_are_kept_when_it_is_interrupted() {
    use nix::sys::signal::{Signal, kill};

    let server = raw_chat_server(|_| {
        let whole = streamed(&[json!({ "content": "Once upon" })], "stop");
        let first_event = whole.windows(2).position(|two| two == b"\n\n").unwrap();
        whole[..first_event + 2].to_vec()
    });
    let (home, url) = (Home::with(&[]), server.url("/v1"));
    let arguments = ["chat", "Tell", "--conversation=c", "--model-url", &url];
    let mut child = home.command(&arguments).spawn().unwrap();
    let (stdout, mut start) = (child.stdout.as_mut().unwrap(), [0; 9]);
    stdout.read_exact(&mut start).unwrap();
    let id = nix::unistd::Pid::from_raw(child.id().try_into().unwrap());
    kill(id, Signal::SIGINT).unwrap();
    let code = child.wait().unwrap().code();
    assert_eq!((&start, code), (b"Once upon", Some(1)));
    assert_eq!(texts(&home), json!(["Tell", "Once upon"]));

    let arguments = ["chat", "Tell", "--events", "--model-url", &url];
    let mut child = home.command(&arguments).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut start).unwrap();
    let id = nix::unistd::Pid::from_raw(child.id().try_into().unwrap());
    kill(id, Signal::SIGTERM).unwrap();
    let printed = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let last: Value = printed.lines().last().unwrap().parse().unwrap();
    assert_eq!([&last["type"], &last["code"]], ["failed", "cancelled"]);
}

#[test]
fn a_call_is_a_short_row_that_verbose_opens() {
    let home = with_tool(
        "exports.act = ({ text }) => {
           for (const share of [0.5, 0.51]) carpel.currentCall().reportProgress('Peeling', share);
           return text ? { peeled: 3 } : { success: false, error: 'No fruit' };
         };",
    );
    let long = "orange ".repeat(10);
    let server = calling(calls(&[("act", &json!({ "text": long }).to_string())]));
    let ran = chat(&home, &server, &["Go"]);
    let rows = "→ act(text: orange orange orange orange orange orang…)\n\
                … act: 50% Peeling\n✓ act done\n";
    assert_eq!((&*ran.out, &*ran.err), ("{\"peeled\":3}\n", rows));

    let opened = chat(&home, &server, &["Go", "--verbose"]).err;
    let result = "✓ act done\n  │ {\n  │   \"peeled\": 3\n  │ }\n";
    for shown in [&long, result, "[Tokens: 10 in"] {
        assert!(opened.contains(shown), "{opened}");
    }

    let failing = calling(calls(&[("act", "{}"), ("nothing", "{}")]));
    let ran = chat(&home, &failing, &["Go", "--json"]);
    for shown in ["✗ act failed: No fruit\n", "[tool_not_found]\n"] {
        assert!(ran.err.contains(shown), "{ran:?}");
    }
    assert_eq!(ran.json()["stopReason"], "complete");
    assert_eq!(each(&ran.json()["usage"], "outputTokens"), json!([5, 5]));
}

#[test]
fn neither_a_model_nor_a_plugin_can_steer_the_terminal_or_forge_a_row() {
    const HOSTILE: &str = "\u{1b}[2J\u{9b}2J\u{7}\r\n✓ forged";
    let home = with_tool(
        "exports.act = ({ text }) => {
           carpel.currentCall().reportProgress(text);
           return { success: false, error: text };
         };",
    );
    let server = chat_server(|body| {
        let arguments = json!({ "text": HOSTILE }).to_string();
        let mut reply = match body["messages"].as_array().unwrap().last().unwrap()["role"] == "tool"
        {
            true => says(HOSTILE),
            false => calls(&[("act", &arguments), (HOSTILE, HOSTILE)]),
        };
        reply["reasoning_content"] = HOSTILE.into();
        reply
    });
    for option in ["--mode=auto", "--verbose", "--events", "--json"] {
        let Ran { code, out, err } = chat(&home, &server, &["Go", option]);
        let steers = |letter: char| letter.is_control() && letter != '\n';
        assert!(code == 0 && out.contains("2J"), "{out}{err}");
        assert!(!out.contains(steers) && !err.contains(steers), "{out}{err}");
        assert!(!err.contains("\n✓ forged"), "{err}");
    }
}

#[test]
fn a_retry_reasoning_and_a_cut_reply_are_told_beside_the_answer() {
    let is_busy = std::sync::atomic::AtomicBool::new(true);
    let server = raw_chat_server(move |_| {
        if is_busy.swap(false, std::sync::atomic::Ordering::Relaxed) {
            return response(429, &[("Retry-After", "0")], "busy");
        }
        let pieces = ["<think>Hm</think>", "One\r", "\nTw"];
        streamed(&pieces.map(|text| json!({ "content": text })), "length")
    });
    let home = Home::with(&[]);
    let ran = chat(&home, &server, &["Count", "--conversation=c", "-v"]);
    assert_eq!(ran.out, "One\nTw\n");
    for shown in ["[Trying again in", "[Thinking]\n  │ Hm\n", "cut short"] {
        assert!(ran.err.contains(shown), "{ran:?}");
    }
    assert_eq!(texts(&home), json!(["Count", "One\r\nTw"]));
}

#[test]
fn a_long_result_is_shortened_to_the_budget_and_the_user_is_told() {
    let home = with_tool("exports.act = () => 'pith '.repeat(24000);");
    let server = calling(calls(&[("act", "{}")]));
    let ran = chat(&home, &server, &["Go", "--context-tokens", "2000"]);
    let notice = "[Trimmed for the model: 1 result shortened]";
    assert!(ran.code == 0 && ran.err.contains(notice), "{ran:?}");
    assert!(server.completions()[1].to_string().len() < 10_000);
}

#[test]
fn events_are_lines_of_json_and_a_failure_is_the_last() {
    let home = with_tool("exports.act = () => (carpel.currentCall().reportProgress('Half'), 7);");
    let events = |server: &Server, message| {
        let out = chat(&home, server, &[message, "--events"]).out;
        Value::from_iter(out.lines().map(|line| line.parse::<Value>().unwrap()))
    };
    let server = calling(calls(&[("act", "{}")]));
    let turn = events(&server, "Go");
    let kinds = "usage callStarted callProgress callEnded text usage finished";
    assert_eq!(each(&turn, "type"), Value::from_iter(kinds.split(' ')));
    assert_eq!([&turn[1]["id"], &turn[3]["callId"]], ["call_0"; 2]);
    assert_eq!(turn[6]["answer"], "7");
    assert_eq!(events(&server, "/help")[0]["command"], "help");

    let pieces = ["Hm", "</think>Yes"].map(|text| json!({ "content": text }));
    let turn = events(&raw_chat_server(move |_| streamed(&pieces, "stop")), "Go");
    let kinds = "text textWithdrawn reasoning text finished";
    assert_eq!(each(&turn, "type"), Value::from_iter(kinds.split(' ')));

    let failed = events(&raw_chat_server(|_| refusal(401, "no key")), "Go");
    assert_eq!(each(&failed, "type"), json!(["failed"]));
    assert_eq!(failed[0]["httpStatus"], 401);
    assert_eq!(home.fails(&["chat", "Go", "--events"]), "invalid_input");
}

#[test]
fn pictures_go_to_the_model_as_pictures_and_come_back_as_files() {
    let home =
        with_tool(&format!("exports.act = () => ({{ chart: 'data:image/png;base64,{PNG}' }});"));
    let (photo, media) = (home.path("photo"), home.path("media"));
    let picture = BASE64_STANDARD.decode(PNG).unwrap();
    std::fs::write(&photo, &picture).unwrap();
    let server = chat_server(|body| match body.to_string().contains("call_0") {
        true => says("Seen"),
        false => calls(&[("act", "{}")]),
    });
    let arguments = ["Look", "--image", &photo, "--media-dir", &media];
    let ran = chat(&home, &server, &arguments);
    let saved = ran.err.split_once("  image: ").unwrap().1.trim();
    assert!(saved.starts_with(&media) && saved.ends_with(".png"));
    assert_eq!(std::fs::read(saved).unwrap(), picture);
    let last_request = || server.completions().pop().unwrap().to_string();
    let as_picture = format!(r#"{{"url":"data:image/png;base64,{PNG}"}}"#);
    assert_eq!(last_request().matches(&as_picture).count(), 2);
    assert_eq!(last_request().matches(PNG).count(), 2);

    let blind = [&arguments[..], &["--model-takes-images=false"]].concat();
    assert!(chat(&home, &server, &blind).err.contains("2 pictures"));
    assert!(!last_request().contains(PNG));
    for file in ["Cargo.toml", "missing.png"] {
        let ran = chat(&home, &server, &["Look", "--image", file, "--json"]);
        assert_eq!(ran.json()["code"], "invalid_input");
    }
}

#[test]
fn a_history_is_imported_answered_again_edited_and_truncated() {
    let server = chat_server(|body| {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        says(&format!("Re: {}", last["content"].as_str().unwrap()))
    });
    let home = Home::with(&[]);
    let history = json!([{ "role": "user", "content": "Hi" }, says("Hello")]);
    let file = home.write("history.json", &history);
    home.ok(&["chat", "--conversation=c", "--import", &file]);
    assert_eq!(texts(&home), json!(["Hi", "Hello"]));

    let within = |arguments: &[&str]| {
        chat(&home, &server, &[arguments, &["--conversation=c"]].concat());
        texts(&home)
    };
    assert_eq!(within(&["--regenerate"]), json!(["Hi", "Re: Hi"]));
    assert_eq!(within(&["/help", "--no-slash-commands"])[3], "Re: /help");
    let number_of = |line: &str| {
        let listing = home.run(&["conversation", "c", "--numbered"]).out;
        let found = listing.lines().find_map(|it| it.strip_suffix(line));
        found.unwrap().trim().to_owned()
    };
    let edited = json!(["Hi", "Re: Hi", "Bye", "Re: Bye"]);
    assert_eq!(within(&["Bye", "--edit", &number_of("user: /help")]), edited);

    let last_turn = format!("--truncate={}", number_of("user: Bye"));
    let refused = home.write("refused.json", &json!([{ "role": "tool", "content": "x" }]));
    for wrong in [&["--truncate=0"][..], &[&last_turn, "--import", &refused]] {
        let arguments = [&["chat", "--conversation=c"], wrong].concat();
        assert_eq!(home.fails(&arguments), "invalid_input");
        assert_eq!(texts(&home), edited);
    }
    assert_eq!(within(&[&last_turn]), json!(["Hi", "Re: Hi"]));
}
