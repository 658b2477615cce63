//! The app's side: music, callbacks that call back, and callbacks that go wrong.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use carpel::{
    Approval, CallbackContext, Carpel, HostResult, MusicPlayer, MusicState, MusicStatus, Plugin,
    Track, async_trait,
};
use serde_json::{Value, json};

use crate::support::fakes::{Models, User, Web, page};
use crate::support::{App, Calls, ID, Source, assert_refused, script};

const CODE: &str = "let calls = 0;
    exports.count = () => ++calls;
    exports.get = (p) => fetch('https://a.test/' + (p.path ?? '')).body;
    exports.music = (p) => musicPlayer[p.command](p.path, 'Title', 'Artist');";

fn source() -> Source {
    script(CODE).with("allowedHosts", json!(["a.test"]))
}

async fn get(plugin: &Plugin, path: &str) -> carpel::Result<Value> {
    plugin.run("get", json!({ "path": path })).await
}

async fn music(plugin: &Plugin, command: &str, path: &str) -> Value {
    let arguments = json!({ "command": command, "path": path });
    plugin.run("music", arguments).await.unwrap()
}

#[derive(Default)]
struct Player(Mutex<Vec<String>>);

impl Player {
    fn note(&self, command: &str) -> HostResult<()> {
        self.0.lock().unwrap().push(command.to_owned());
        Ok(())
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

#[async_trait]
impl MusicPlayer for Player {
    async fn play(&self, track: Track) -> HostResult<()> {
        let names = [&track.plugin_id, &track.title, &track.artist];
        assert_eq!(names, [ID, "Title", "Artist"]);
        self.note(&track.url)
    }

    async fn pause(&self) -> HostResult<()> {
        self.note("pause")
    }

    async fn resume(&self) -> HostResult<()> {
        Err("nothing is paused".into())
    }

    async fn stop(&self) -> HostResult<()> {
        self.note("stop")
    }

    async fn seek(&self, _: Duration) -> HostResult<()> {
        self.note("seek")
    }

    async fn status(&self) -> HostResult<MusicStatus> {
        let mut status = MusicStatus::default();
        (status.state, status.title) = (MusicState::Paused, "Title".into());
        Ok(status)
    }
}

async fn with_player() -> (App, Plugin, Arc<Player>) {
    let player = Arc::new(Player::default());
    let app = App::with(|options| {
        options.hosts.music = Some(player.clone());
        options.hosts.grant_approver = Some(User::always(Approval::Allow));
    })
    .await;
    let plugin = app.add(source().file("歌 1.mp3", "notes")).await;
    (app, plugin, player)
}

/// An app whose transport answers with what `callback` makes of the runtime and the URL's path.
async fn calling_back<F>(callback: impl Fn(Carpel, String) -> F + Send + Sync + 'static) -> App
where
    F: Future<Output = carpel::Result<String>> + Send + 'static,
{
    let cell = Arc::new(OnceLock::<Carpel>::new());
    let carpel = Arc::clone(&cell);
    let web = Web::new(move |request| {
        let path = request.url.replace("https://a.test/", "");
        let answer = callback(carpel.get().unwrap().clone(), path);
        async { Ok(page(&answer.await.unwrap_or_else(|e| e.code().into()))) }
    });
    let app = App::with(|options| options.hosts.transport = Some(web)).await;
    cell.get_or_init(|| app.carpel.clone());
    app
}

#[tokio::test]
async fn music_commands_reach_the_player_while_the_grant_holds() {
    let (_app, plugin, player) = with_player().await;
    for command in ["play", "pause", "stop"] {
        let outcome = music(&plugin, command, "https://a.test/1.mp3").await;
        assert_eq!(outcome, json!({ "success": true }));
    }
    assert_eq!(player.take(), ["https://a.test/1.mp3", "pause", "stop"]);
    assert_eq!(
        music(&plugin, "getStatus", "").await,
        json!({ "state": "paused", "title": "Title", "artist": "" })
    );
    assert_eq!(
        music(&plugin, "resume", "").await,
        json!({ "success": false, "error": "the app's music player failed: nothing is paused" })
    );

    plugin.revoke("music").await.unwrap();
    assert_eq!(music(&plugin, "pause", "").await["success"], false);
    assert_eq!(music(&plugin, "getStatus", "").await["title"], "");
    assert!(player.take().is_empty());
}

#[tokio::test]
async fn only_the_plugins_own_files_and_hosts_are_played() {
    let (app, plugin, player) = with_player().await;
    for path in ["歌 1.mp3", "./歌 1.mp3", "/package/歌 1.mp3"] {
        assert_eq!(music(&plugin, "play", path).await["success"], true);
        let url = url::Url::parse(&player.take()[0]).unwrap();
        assert_eq!(std::fs::read(url.to_file_path().unwrap()).unwrap(), b"notes");
    }
    let database = app.folder.path().join("carpel.db").display().to_string();
    for path in [
        "",
        "absent.mp3",
        "../../carpel.db",
        "/data/../../carpel.db",
        &database,
        &format!("file://{database}"),
        "https://b.test/1.mp3",
    ] {
        assert_eq!(music(&plugin, "play", path).await["success"], false);
    }
    assert!(player.take().is_empty());
}

#[tokio::test]
async fn a_missing_player_is_not_available_and_nobody_is_asked() {
    let user = User::always(Approval::Allow);
    let app = App::with(|options| options.hosts.grant_approver = Some(user.clone())).await;
    let outcome = music(&app.add(source()).await, "stop", "").await;
    assert_eq!(outcome["error"], "the music player is not available");
    assert!(user.asked().is_empty());
}

#[tokio::test]
async fn a_callback_may_use_the_runtime_but_not_the_plugin_that_waits_for_it() {
    let app = calling_back(async |carpel, path| {
        let own = carpel.plugin(ID);
        match path.as_str() {
            "own" => own.call("count", "").await,
            "other" => carpel.plugin("other").call("count", "").await,
            "cycle" => carpel.plugin("other").call("get", r#"{"path":"own"}"#).await,
            "task" => {
                let call = async move { own.call("count", "").await };
                let task = tokio::spawn(CallbackContext::current().scope(call));
                task.await.unwrap()
            }
            "upgrade" => {
                let offer = carpel.inspect_bytes(source().zip()).await?;
                let installed = carpel.install(&offer, Default::default()).await;
                installed.map(|info| info.package.id)
            }
            _ => {
                own.set_data("k", "1").await?;
                own.grant("music").await?;
                Ok(carpel.plugins().await?.len().to_string())
            }
        }
    })
    .await;
    let plugin = app.add(source()).await;
    app.add(source().with("id", "other")).await;
    for (path, answer) in [
        ("own", "reentrant_call"),
        ("task", "reentrant_call"),
        ("upgrade", "reentrant_call"),
        ("cycle", "\"reentrant_call\""),
        ("other", "1"),
        ("manage", "2"),
    ] {
        assert_eq!(get(&plugin, path).await.unwrap(), answer, "{path}");
    }
    assert_eq!(plugin.get("count").await, 1);
}

#[tokio::test]
async fn a_callback_may_close_the_runtime() {
    let app = calling_back(async |carpel, _| carpel.close().await.map(|()| String::new())).await;
    let plugin = app.add(source()).await;
    assert_eq!(plugin.fails("get").await.code(), "closed");
}

#[tokio::test]
async fn a_host_that_fails_panics_or_hangs_ends_that_call_alone() {
    let web = Web::new(async |request| match request.url.rsplit('/').next() {
        Some("fail") => Err("no signal".into()),
        Some("panic") => panic!("a bug in the app"),
        Some("hang") => std::future::pending().await,
        Some("block") => loop {
            std::thread::park();
        },
        _ => Ok(page("fine")),
    });
    let app = App::with(|options| {
        options.hosts.transport = Some(web);
        options.limits.fetch_timeout = Duration::from_secs(1);
    })
    .await;
    let plugin = app.add(source()).await;
    for (count, (path, code, words)) in (1..).zip([
        ("fail", "host_failed", "HTTP transport failed: no signal"),
        ("panic", "host_failed", "HTTP transport panicked"),
        ("hang", "timeout", "fetch limit"),
        ("block", "timeout", "fetch limit"),
    ]) {
        assert_refused(get(&plugin, path).await, code, words);
        assert_eq!(plugin.get("get").await, "fine");
        assert_eq!(plugin.get("count").await, count);
    }
}

#[tokio::test]
async fn an_approver_that_fails_decides_nothing() {
    let app = App::with(|options| {
        options.hosts.transport = Some(Web::always(page("")));
        options.hosts.grant_approver = Some(User::new(async |_| Err("no window".into())));
    })
    .await;
    let plugin = app.add(script(CODE)).await;
    assert_refused(get(&plugin, "").await, "host_failed", "no window");
    assert_eq!(plugin.grant_list().await, ["host:a.test pending"]);
}

#[tokio::test]
async fn a_host_that_hangs_while_the_plugin_wakes_is_tried_again() {
    let models = Models::new(|_| std::future::pending());
    let app = App::with(|options| options.hosts.models = Some(models.clone())).await;
    let fields = json!([{ "name": "m", "type": "model" }]);
    let plugin = app.add(source().with("config", fields)).await;
    plugin.save(json!({ "m": "mine" })).await.unwrap();
    for _ in 0..2 {
        assert_refused(plugin.within(1000, "count").await, "timeout", "1 s");
    }
    assert_eq!(models.asked(), ["mine", "mine"]);
}
