//! The memory bank by words, for the app and for plugins.

mod embedding;

use carpel::{Carpel, Memories, Memory, Options, Plugin};
use futures_util::FutureExt;
use serde_json::{Value, json};

use crate::support::{App, Calls, ID, Source, script};

const UNRELATED: [&str; 6] = [
    "用户住在上海",
    "用户的猫叫年糕",
    "明天下午三点开会",
    "用户不知道什么时候搬家",
    "The user is allergic to peanuts",
    "What the user wants is a quiet flat",
];

/// Runs whatever it is given.
fn evaluator(id: &str) -> Source {
    script("exports.run = ({ code }) => eval(code);").with("id", id)
}

async fn eval(plugin: &Plugin, code: &str) -> Value {
    plugin.run("run", json!({ "code": code })).await.unwrap()
}

async fn save_all(bank: &Memories, texts: &[&str]) {
    for text in texts {
        bank.save(text).await.unwrap();
    }
}

fn contents(memories: Vec<Memory>) -> Vec<String> {
    memories.into_iter().map(|memory| memory.content).collect()
}

async fn recall(bank: &Memories, query: &str, count: u32) -> Vec<String> {
    contents(bank.recall(query, count).await.unwrap())
}

async fn search(bank: &Memories, keyword: &str) -> Vec<String> {
    contents(bank.search(keyword, None, 20).await.unwrap())
}

fn database(app: &App) -> rusqlite::Connection {
    rusqlite::Connection::open(app.folder.path().join("carpel.db")).unwrap()
}

fn count(app: &App, rows: &str) -> i64 {
    let sql = format!("SELECT count(*) FROM {rows}");
    database(app).query_row(&sql, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn recall_ranks_chinese_and_english_by_words() {
    let app = App::new().await;
    let bank = app.memories();
    save_all(&bank, &["用户喜欢喝拿铁", "She hiked in the Pyrénées"]).await;
    save_all(&bank, &UNRELATED).await;

    assert_eq!(recall(&bank, "用户喜欢什么咖啡", 1).await, ["用户喜欢喝拿铁"]);
    assert_eq!(recall(&bank, "猫", 5).await, ["用户的猫叫年糕"]);
    for query in ["What is the user's hiking plan?", "ＰＹＲＥＮＥＥＳ"] {
        assert_eq!(recall(&bank, query, 1).await, ["She hiked in the Pyrénées"]);
    }
    for query in ["zebra", "", " ?! "] {
        assert!(recall(&bank, query, 5).await.is_empty(), "{query}");
    }
    assert!(recall(&bank, "用户", 0).await.is_empty());
}

#[tokio::test]
async fn an_old_memory_is_found_behind_many_that_share_its_common_word() {
    let app = App::new().await;
    let bank = app.memories();
    save_all(&bank, &["coffee with Okafor", "Okafor phoned"]).await;
    for number in 0..1100 {
        bank.save(&format!("coffee number {number}")).await.unwrap();
    }
    let found = recall(&bank, "coffee Okafor", 3).await;
    assert!(found[..2].iter().all(|text| text.contains("Okafor")), "{found:?}");
    assert_eq!(found[2], "coffee number 1099");
}

#[tokio::test]
async fn search_finds_any_part_newest_first() {
    let app = App::new().await;
    let bank = app.memories();
    save_all(&bank, &["用户喜欢喝拿铁", "坐地铁上班", "Café Noir"]).await;

    assert_eq!(search(&bank, "拿铁").await, ["用户喜欢喝拿铁"]);
    assert_eq!(search(&bank, "铁").await, ["坐地铁上班", "用户喜欢喝拿铁"]);
    assert_eq!(search(&bank, "FE no").await, ["Café Noir"]);
    let newest = bank.search("", Some("manual"), 2).await.unwrap();
    assert_eq!(contents(newest), ["Café Noir", "坐地铁上班"]);
    assert_eq!(bank.search("", Some("summary"), 2).await.unwrap(), []);
}

#[tokio::test]
async fn text_is_never_query_syntax() {
    let app = App::new().await;
    let bank = app.memories();
    bank.save("plain").await.unwrap();
    for text in ["a-b", "c++", "\"x", "y*", "NOT", "100%", "u_v", "n\0m", "'); --z", "🍊"] {
        let saved = bank.save(text).await.unwrap();
        assert_eq!(bank.recall(text, 5).await.unwrap(), [saved]);
        assert_eq!(search(&bank, text).await, [text]);
    }
    assert_eq!(search(&bank, "%").await, ["100%"]);
}

#[tokio::test]
async fn ids_are_never_reused_and_observers_are_told() {
    let app = App::new().await;
    let (bank, mut changes) = (app.memories(), app.memories().watch());
    let first = bank.save("one").await.unwrap();
    assert_eq!(changes.next().now_or_never(), Some(true));
    assert!(bank.delete(first.id).await.unwrap());
    assert_eq!(changes.next().now_or_never(), Some(true));
    assert!(!bank.delete(first.id).await.unwrap());
    assert_eq!(changes.next().now_or_never(), None);
    app.close().await.unwrap();
    assert_eq!(bank.save("late").await.unwrap_err().code(), "closed");

    let again = Carpel::open(app.folder.path(), Options::default()).await;
    assert!(again.unwrap().memories().save("two").await.unwrap().id > first.id);
}

#[tokio::test]
async fn nothing_of_a_deleted_memory_stays_on_the_disk() {
    let app = App::new().await;
    let (bank, plugin) = (app.memories(), app.add(evaluator(ID)).await);
    let deleted = bank.save("xylophone 秘密").await.unwrap();
    eval(&plugin, "memoryBank.save('quagga')").await;
    let sql = "SELECT group_concat(tokens, ' ') FROM memory_words";
    let tokens: String = database(&app).query_row(sql, [], |row| row.get(0)).unwrap();
    let traces: Vec<_> = tokens.split(' ').chain(["xylophone", "秘密", "quagga"]).collect();
    for _ in 0..7 {
        save_all(&bank, &UNRELATED).await;
    }
    let on_disk = || {
        let read = |name| std::fs::read(app.folder.path().join(name)).unwrap();
        let bytes = [read("carpel.db"), read("carpel.db-wal")].concat();
        let text = String::from_utf8_lossy(&bytes);
        // The index leaves out the start that a token shares with the one before it.
        let is_there = |trace: &&&str| text.contains(trace.get(2..).unwrap_or(trace));
        traces.iter().filter(is_there).count()
    };
    assert_eq!(on_disk(), traces.len());

    plugin.purge().await.unwrap();
    bank.delete(deleted.id).await.unwrap();
    assert_eq!(on_disk(), 0);
    assert_eq!(recall(&bank, "xylophone quagga", 5).await, [""; 0]);
}

#[tokio::test]
async fn scripts_get_the_shapes_of_their_format() {
    let app = App::new().await;
    let plugin = app.add(evaluator(ID)).await;
    let saved = eval(&plugin, "memoryBank.save('用户喜欢喝拿铁')").await;
    let memory = app.memories().search("", None, 1).await.unwrap().remove(0);
    let id = memory.id;
    assert_eq!(saved, json!({"success": true, "id": id, "content": "用户喜欢喝拿铁"}));
    assert_eq!(memory.plugin_id.as_deref(), Some(ID));

    let list = json!([{
        "id": id, "content": "用户喜欢喝拿铁", "type": "manual",
        "createdAt": memory.created_at_ms, "role": null,
    }]);
    for code in [
        "memoryBank.recall('用户喜欢什么咖啡', 3)",
        "memoryBank.search('拿铁', 'text', '10')",
        "memoryBank.search()",
    ] {
        assert_eq!(eval(&plugin, code).await, list, "{code}");
    }
    for code in [
        r#"JSON.parse(__memoryBankBridge('recall', '{"query": "拿铁"}'))"#,
        r#"JSON.parse(__memoryBankBridge('search', '{"keyword": "铁", "type": ""}'))"#,
        "memoryBank.recall({ query: '拿铁', count: 1 })",
    ] {
        let answer = json!({"success": true, "memories": list});
        assert_eq!(eval(&plugin, code).await, answer, "{code}");
    }
    for (call, complaint) in [
        ("'save', '{}'", "blank"),
        ("'save', '{'", "JSON"),
        (r#"'save', '{"content": {}}'"#, "must be text"),
        (r#"'recall', '{"query": "x", "count": -1}'"#, "negative"),
        (r#"'search', '{"limit": "many"}'"#, "must be a number"),
        (r#"'delete', '{"id": 1.5}'"#, "no memory"),
        (r#"'delete', '{"id": "memory-id"}'"#, "no memory"),
        ("'forget'", "not one of"),
    ] {
        let answer = eval(&plugin, &format!("JSON.parse(__memoryBankBridge({call}))")).await;
        assert_eq!(answer["success"], false, "{call}");
        assert!(answer["error"].as_str().unwrap().contains(complaint), "{answer}");
    }
    let deleted = eval(&plugin, &format!("memoryBank.delete('{id}')")).await;
    assert_eq!(deleted, json!({"success": true, "id": id}));

    let half = eval(&plugin, "memoryBank.save('😀'.slice(0, 1)).content").await;
    assert_eq!(half, "\u{fffd}");
    let code = "for (let n = 0; n < 25; n++) memoryBank.save('tea ' + n);
                [memoryBank.recall('tea').length, memoryBank.search('tea').length]";
    assert_eq!(eval(&plugin, code).await, json!([3, 20]));
}

#[tokio::test]
async fn a_plugin_reaches_others_memories_only_while_it_has_the_grant() {
    let app = App::new().await;
    let (one, other) = (app.add(evaluator("a.one")).await, app.add(evaluator("a.two")).await);
    let apps = app.memories().save("tea for the app").await.unwrap().id;
    eval(&one, "memoryBank.save('tea for one')").await;
    let others = eval(&other, "memoryBank.save('tea for two').id").await;
    let seen = "[memoryBank.recall('tea', 9).length, memoryBank.search('tea').length]";
    let delete = format!("[{apps}, {others}].map((id) => memoryBank.delete(id).success)");

    assert_eq!(eval(&one, seen).await, json!([1, 1]));
    assert_eq!(eval(&one, &delete).await, json!([false, false]));
    one.grant("memory").await.unwrap();
    assert_eq!(eval(&one, seen).await, json!([3, 3]));
    one.revoke("memory").await.unwrap();
    assert_eq!(eval(&one, seen).await, json!([1, 1]));
    one.grant("memory").await.unwrap();
    assert_eq!(eval(&one, &delete).await, json!([true, true]));
    assert_eq!(search(&app.memories(), "").await, ["tea for one"]);
}

#[tokio::test]
async fn code_on_trial_sees_its_own_changes_and_leaves_no_trace() {
    let app = App::new().await;
    let plugin = app.add(evaluator(ID)).await;
    eval(&plugin, "memoryBank.save('old tea'); memoryBank.save('older tea')").await;
    let upgrade = script(
        "const { id } = memoryBank.save('new tea');
         if (memoryBank.recall('tea', 9).length !== 3) throw new Error('recall');
         if (memoryBank.search('new')[0].id !== id) throw new Error('search');
         let deleted = 0;
         for (let found; (found = memoryBank.search('', '', 1)[0]); deleted++) {
           if (!memoryBank.delete(found.id).success) throw new Error('delete');
         }
         if (deleted !== 3) throw new Error('deleted ' + deleted);
         memoryBank.save('last tea');",
    );
    app.add(upgrade.with("version", "2.0.0")).await;
    assert_eq!(search(&app.memories(), "").await, ["older tea", "old tea"]);
    assert_eq!(app.memories().save("next").await.unwrap().id, 3);
}

#[tokio::test]
async fn removing_a_plugin_keeps_its_memories_and_purging_deletes_them() {
    let app = App::new().await;
    let (bank, plugin) = (app.memories(), app.add(evaluator(ID)).await);
    bank.save("the app's").await.unwrap();
    eval(&plugin, "memoryBank.save('kept')").await;
    plugin.remove().await.unwrap();
    app.add(evaluator(ID)).await;
    assert_eq!(eval(&plugin, "memoryBank.recall('kept').length").await, 1);

    let mut changes = bank.watch();
    plugin.purge().await.unwrap();
    assert_eq!(changes.next().now_or_never(), Some(true));
    assert_eq!(search(&bank, "").await, ["the app's"]);
    assert_eq!(bank.progress().await.unwrap().total, 1);
    assert_eq!(count(&app, "memory_words"), 1);
}

#[tokio::test]
async fn each_limit_is_named_when_it_refuses() {
    let app = App::with(|options| {
        options.limits.memory_bytes = 1024;
        options.limits.plugin_memory_bytes = 4096;
        options.limits.memory_results = 5;
        options.limits.value_bytes = 1500;
    })
    .await;
    let (bank, plugin) = (app.memories(), app.add(evaluator(ID)).await);
    let long = "x".repeat(1025);
    for (refusal, limit) in [
        (bank.save(&long).await.unwrap_err(), "1 KiB"),
        (bank.recall(&long, 1).await.unwrap_err(), "1 KiB"),
        (bank.recall("x", 6).await.unwrap_err(), "limit of 5"),
        (bank.search("x", None, 6).await.unwrap_err(), "limit of 5"),
    ] {
        assert_eq!(refusal.code(), "limit_exceeded");
        assert!(refusal.reason().contains(limit), "{refusal}");
    }
    assert_eq!(bank.save(" \n").await.unwrap_err().code(), "invalid_input");

    let save = "memoryBank.save('x'.repeat(1024))";
    let first = eval(&plugin, &format!("{save}.id")).await;
    assert_eq!(eval(&plugin, &format!("{save}.success")).await, true);
    let refusal = eval(&plugin, "memoryBank.save('x').error").await;
    assert!(refusal.as_str().unwrap().contains("quota of 4 KiB"), "{refusal}");
    for call in ["search('x', '', 2)", "recall('x', Infinity)"] {
        let code = format!("try {{ memoryBank.{call} }} catch (error) {{ error.code }}");
        assert_eq!(eval(&plugin, &code).await, "limit_exceeded", "{call}");
    }
    let again = format!("memoryBank.delete({first}); {save}.success");
    assert_eq!(eval(&plugin, &again).await, true);
}
