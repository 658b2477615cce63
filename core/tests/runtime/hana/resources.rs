//! `ctx.resources`, over folders that the app mounts.

use std::fs;

use carpel::Plugin;
use serde_json::json;
use tempfile::TempDir;

use super::{assert_each_says, assert_says, evaluate, evaluating};
use crate::support::{App, Source, assert_refused, eventually, hana};

/// Its code has `at(path)` for a path in the folder `docs`, and `r` for `ctx.resources`.
fn sharer(id: &str, capabilities: &[&str], onload: &str) -> Source {
    let onload = format!(
        "globalThis.at = (path, mountId = 'docs') => ({{ kind: 'mount', mountId, path }});
         globalThis.r = ctx.resources;\n{onload}"
    );
    evaluating(hana(id).with("capabilities", capabilities).onload(&onload))
}

async fn shared() -> (App, TempDir, Plugin) {
    let (app, folder) = (App::new().await, TempDir::new().unwrap());
    fs::write(folder.path().join("a.md"), "one\nTwo\n").unwrap();
    app.mount_folder("docs", folder.path(), false).await.unwrap();
    let plugin = app.add(sharer("p", &["*"], "")).await;
    (app, folder, plugin)
}

#[tokio::test]
async fn a_mounted_folder_is_read_searched_and_changed() {
    let (_app, folder, plugin) = shared().await;
    assert_each_says(&plugin, &[
        ("(await r.list({ kind: 'mount' })).items[0].name", "docs"),
        ("(await r.list(at(''))).items.map((it) => [it.name, it.size])", r#"[["a.md",8]]"#),
        ("(await r.stat(at('none'))).exists", "false"),
("(await r.stat({ kind: 'local-file', path: '/mounts/docs/a.md' })).exists", "true"),
        ("(await r.read({ kind: 'resource', resourceId: 'mount:docs/a.md' })).content.toString()", "Two"),
        ("(await r.search(at(''), { query: 'two' })).matches.map((it) => [it.path, it.line])", r#"[["a.md",2]]"#),
        ("(await r.search(at(''), { query: '.MD', mode: 'name' })).matches[0].name", "a.md"),
        ("fs.readFileSync((await r.materialize(at('a.md'))).filePath, 'utf8')", "Two"),
        ("r.edit(at('a.md'), [{ oldText: 'one', newText: '1' }, { oldText: 'no', newText: '' }])", "edit 2"),
        ("r.edit(at('a.md'), [{ oldText: 'Two', newText: '二' }])", r#""ok":true"#),
        ("r.write(at('d/b'), Buffer.of(0, 255))", r#""ok":true"#),
        ("r.write(at('d/b'))", "ERR_INVALID_ARG_TYPE"),
        ("r.copy(at('d'), at('e'))", r#""ok":true"#),
        ("r.move(at('e/b'), at('a.md'))", "EEXIST"),
        ("r.rename(at('e/b'), at('c'))", r#""ok":true"#),
        ("Promise.all([r.delete(at('d')), r.trash(at('e')), r.mkdir(at('f'))])", r#""ok":true"#),
        ("(await r.list(at(''))).items.map((it) => it.name).join()", ".trash,a.md,c,f"),
    ]).await;
    let read = |name| fs::read(folder.path().join(name)).unwrap();
    assert_eq!((read("a.md"), read("c")), ("one\n二\n".into(), vec![0, 255]));
}

#[tokio::test]
async fn of_two_writes_from_one_version_only_one_lands() {
    let (_app, _folder, plugin) = shared().await;
    let code = "{ const { version } = await r.read(at('a.md'));
        const write = (text) => r.writeExpectedVersion(at('a.md'), text, version);
        return (await Promise.all(['12345678', '87654321'].map(write))).map((it) => `${it.ok} ${it.conflict}`).sort(); }";
    assert_eq!(evaluate(&plugin, code).await, json!(["false true", "true undefined"]));
}

#[tokio::test]
async fn nothing_outside_a_mounted_folder_is_reached() {
    let (app, folder, plugin) = shared().await;
    let outside = TempDir::new().unwrap();
    let secret = outside.path().join("secret");
    fs::write(&secret, "private").unwrap();
    std::os::unix::fs::symlink(outside.path(), folder.path().join("link")).unwrap();
    app.mount_folder("fixed", folder.path(), true).await.unwrap();
    assert_each_says(&plugin, &[
        ("r.read(at('../secret'))", "out of the folder"),
        ("r.read(at('link/secret'))", "EACCES"),
        ("r.write(at('link/secret'), '')", "EACCES"),
        ("r.search(at(''), { query: 'private' })", r#""matches":[]"#),
        (&format!("r.read({{ kind: 'local-file', path: {} }})", json!(secret)), "ENOENT"),
        ("r.read({ kind: 'url', url: 'https://a.test/' })", "Host not allowed"),
        ("r.write({ kind: 'url', url: 'https://a.test/' }, '')", "UNSUPPORTED"),
        ("r.delete(at(''))", "EACCES"),
        ("r.write(at('a.md', 'fixed'), '')", "EROFS"),
        ("r.move(at('a.md', 'fixed'), at('b.md'))", "EROFS"),
        ("(await r.read({ kind: 'local-file', path: '/package/manifest.json' })).content + ''", "capabilities"),
    ]).await;
    app.unmount_folder("docs");
    assert_says(&evaluate(&plugin, "r.read(at('a.md'))").await, "not mounted");
    let store = app.mount_folder("store", app.folder.path(), true).await;
    assert_refused(store, "invalid_input", "own store");
}

#[tokio::test]
async fn each_method_needs_its_capability() {
    let (app, _folder, _) = shared().await;
    let plugin = app.add(sharer("q", &["resource.read"], "")).await;
    let refused = [
        "r.write(at('a.md'), '')",
        "r.search(at(''), { query: 'a' })",
        "r.materialize(at('a.md'))",
        "r.watch(at(''))",
    ];
    let refused = refused.map(|code| (code, "PLUGIN_RESOURCE_CAPABILITY_NOT_DECLARED"));
    assert_each_says(&plugin, &refused).await;
    let exists = "(await r.stat(at('a.md'))).exists";
    assert_eq!(evaluate(&plugin, exists).await, true);
    plugin.revoke("resource.read").await.unwrap();
    assert_says(&evaluate(&plugin, exists).await, "NOT_GRANTED");
}

#[tokio::test]
async fn a_watcher_is_woken_for_its_own_paths_while_it_may_watch() {
    let (app, folder, writer) = shared().await;
    let onload = "import fs from 'fs';
        r.watch(at('d'));
        r.watch(at('a.md')).close();
        ctx.bus.subscribe((event) => fs.appendFileSync('heard', `${event.type} ${event.resource.path};`),
          { types: ['resource.changed', 'resource.renamed', 'resource.deleted'] });";
    let watcher = app.add(sharer("w", &["resource.watch"], onload)).await;
    watcher.wake().await.unwrap();
    app.release_memory();
    let changes = "{ for (const path of ['a.md', 'dd', 'd/x']) await r.write(at(path), '');
        await r.move(at('d/x'), at('d/y')); }";
    evaluate(&writer, changes).await;
    let hear = async |word: &str| {
        let heard = evaluate(&watcher, "fs.readFileSync('heard', 'utf8')").await;
        heard.to_string().contains(word).then_some(heard)
    };
    eventually(async || hear("renamed").await).await;
    watcher.revoke("resource.watch").await.unwrap();
    app.report_folder_change("docs", "d/unheard").await.unwrap();
    watcher.grant("resource.watch").await.unwrap();
    fs::remove_file(folder.path().join("d/y")).unwrap();
    app.report_folder_change("docs", "d/y").await.unwrap();
    let heard = eventually(async || hear("deleted").await);
    assert_eq!(heard.await, "resource.changed d/x;resource.renamed d/y;resource.deleted d/y;");
}

#[tokio::test]
async fn copies_made_side_by_side_share_one_quota() {
    let app = App::with(|options| options.limits.files_bytes = 24 << 20).await;
    let folder = TempDir::new().unwrap();
    for name in ["a", "b", "c", "d"] {
        let file = fs::File::create(folder.path().join(name)).unwrap();
        file.set_len(16 << 20).unwrap();
    }
    app.mount_folder("docs", folder.path(), true).await.unwrap();
    let plugin = app.add(sharer("p", &["*"], "")).await;
    let code = "(await Promise.all([...'abcd'].map((name) =>
        r.materialize(at(name)).then(() => 'copied', (error) => error.code)))).sort().join()";
    assert_eq!(evaluate(&plugin, code).await, "ENOSPC,ENOSPC,ENOSPC,copied");
}
