//! Throw-away stores, and plugins written inline.

pub(crate) mod fakes;
#[cfg(feature = "mcp")]
pub(crate) mod help_desk;
pub(crate) mod model;
pub(crate) mod own_model;
pub(crate) mod server;

use std::io::{Cursor, Write};
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use carpel::{
    CallOptions, Carpel, Error, InstallOptions, Offer, Options, Plugin, Result, SavedSettings,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const ID: &str = "test.plugin";

/// A package in the making. Each `exports.NAME =` in its script is declared as a tool.
#[derive(Clone)]
pub(crate) struct Source {
    manifest: Value,
    files: Vec<(String, Vec<u8>)>,
}

pub(crate) fn script(code: &str) -> Source {
    let names = code.split("exports.").skip(1).filter_map(|rest| {
        let (name, _) = rest.split_once(" =")?;
        name.chars().all(|c| c.is_alphanumeric() || c == '_').then_some(name)
    });
    let manifest = json!({
        "id": ID, "name": "Test", "description": "A test", "version": "1.0.0",
        "author": "Tests", "icon": "🧪", "entry": "main.js",
    });
    let files = vec![("main.js".to_owned(), code.into())];
    Source { manifest, files }.tools(&names.collect::<Vec<_>>())
}

/// An OrangeChat package whose entry is an ES module with these tools.
pub(crate) fn module(tools: &[&str], code: &str) -> Source {
    script(code).tools(tools)
}

/// A HanaAgent package without files yet.
pub(crate) fn hana(id: &str) -> Source {
    let manifest = json!({ "id": id, "manifestVersion": 1 });
    let files = Vec::new();
    Source { manifest, files }
}

impl Source {
    /// Adds `tools/NAME.js`, whose `execute(input, ctx)` has this body. Lines that begin with
    /// `import` go to the top.
    pub(crate) fn tool(self, name: &str, body: &str) -> Self {
        let (imports, body) = split_imports(body);
        let code = format!(
            "{imports}\nexport const name = '{name}', description = 'A tool';
             export async function execute(input, ctx) {{\n{body}\n}}"
        );
        self.file(&format!("tools/{name}.js"), code)
    }

    /// Adds full access, and an `index.js` whose `onload` has this body and sees `ctx`.
    pub(crate) fn onload(self, body: &str) -> Self {
        let (imports, body) = split_imports(body);
        let code = format!(
            "{imports}\nexport default class {{ async onload() {{ const {{ ctx }} = this;\n{body}\n}} }}"
        );
        self.with("trust", "full-access").file("index.js", code)
    }

    /// Sets one key of the manifest.
    pub(crate) fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.manifest[key] = value.into();
        self
    }

    pub(crate) fn tools(self, names: &[&str]) -> Self {
        let tool = |name| json!({ "name": name, "description": "A tool" });
        self.with("tools", names.iter().map(tool).collect::<Value>())
    }

    pub(crate) fn file(mut self, path: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.files.push((path.to_owned(), contents.into()));
        self
    }

    pub(crate) fn write_to(&self, folder: &Path) {
        let manifest = self.manifest.to_string();
        for (path, contents) in self.clone().file("manifest.json", manifest).files {
            let file = folder.join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, contents).unwrap();
        }
    }

    pub(crate) fn zip(&self) -> Vec<u8> {
        let all = self.clone().file("manifest.json", self.manifest.to_string());
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, contents) in all.files {
            let options = zip::write::SimpleFileOptions::default();
            zip.start_file(path, options).unwrap();
            zip.write_all(&contents).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }
}

fn split_imports(code: &str) -> (String, String) {
    let (imports, rest): (Vec<_>, Vec<_>) =
        code.lines().partition(|line| line.trim_start().starts_with("import "));
    (imports.join("\n"), rest.join("\n"))
}

/// A runtime on a store that is deleted afterwards.
pub(crate) struct App {
    pub carpel: Carpel,
    pub folder: TempDir,
}

impl Deref for App {
    type Target = Carpel;

    fn deref(&self) -> &Carpel {
        &self.carpel
    }
}

impl App {
    pub(crate) async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub(crate) async fn with(configure: impl FnOnce(&mut Options)) -> Self {
        let folder = TempDir::new().unwrap();
        let mut options = Options::default();
        configure(&mut options);
        let carpel = Carpel::open(folder.path(), options).await.unwrap();
        Self { carpel, folder }
    }

    /// Another runtime on this store, as a second process would have.
    pub(crate) async fn beside(&self, configure: impl FnOnce(&mut Options)) -> Carpel {
        let mut options = Options::default();
        configure(&mut options);
        Carpel::open(self.folder.path(), options).await.unwrap()
    }

    /// Closes the runtime and opens its store again.
    pub(crate) async fn restart(&mut self, configure: impl FnOnce(&mut Options)) {
        self.close().await.unwrap();
        self.carpel = self.beside(configure).await;
    }

    /// The entries of a folder in the store.
    pub(crate) fn entries(&self, folder: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.folder.path().join(folder));
        entries.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    }

    /// The size of the database's file, with its write-ahead log moved in.
    pub(crate) fn database_bytes(&self) -> u64 {
        let file = self.folder.path().join("carpel.db");
        let db = rusqlite::Connection::open(&file).unwrap();
        db.query_row("PRAGMA wal_checkpoint", [], |_| Ok(())).unwrap();
        file.metadata().unwrap().len()
    }

    /// Whether the database or its write-ahead log holds this text.
    pub(crate) fn has_on_disk(&self, text: &str) -> bool {
        let holds = |file: &Path| {
            String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).contains(text)
        };
        self.entries(".").iter().any(|file| holds(file))
    }

    pub(crate) async fn offer(&self, source: &Source) -> Offer {
        self.inspect_bytes(source.zip()).await.unwrap()
    }

    pub(crate) async fn try_add(&self, source: Source) -> Result<Plugin> {
        let offer = self.offer(&source).await;
        let info = self.install(&offer, InstallOptions::default()).await?;
        Ok(self.plugin(info.package.id))
    }

    pub(crate) async fn add(&self, source: Source) -> Plugin {
        self.try_add(source).await.unwrap()
    }

    /// Installs one of the plugins in plugins/.
    pub(crate) async fn example(&self, name: &str) -> Plugin {
        let offer = self.inspect(format!("../plugins/{name}")).await.unwrap();
        let package = self.install(&offer, InstallOptions::default()).await.unwrap().package;
        assert_eq!(package.warnings, [""; 0]);
        self.plugin(package.id)
    }
}

/// Calls with JSON values in place of text.
pub(crate) trait Calls {
    /// The result of a call without arguments.
    async fn get(&self, tool: &str) -> Value;
    async fn run(&self, tool: &str, arguments: Value) -> Result<Value>;
    /// The text that a HanaAgent tool gives without arguments.
    async fn text(&self, tool: &str) -> String;
    /// The object that a HanaAgent tool returns without arguments.
    async fn object(&self, tool: &str) -> Value;
    /// The error of a call without arguments.
    async fn fails(&self, tool: &str) -> Error;
    async fn within(&self, milliseconds: u64, tool: &str) -> Result<String>;
    async fn log_lines(&self) -> Vec<String>;
    /// Waits until the plugin has stored something under this key.
    async fn stored(&self, key: &str) -> String;
    async fn save(&self, settings: Value) -> Result<SavedSettings>;
    /// Each as `NAME STATE`.
    async fn grant_list(&self) -> Vec<String>;
}

impl Calls for Plugin {
    async fn get(&self, tool: &str) -> Value {
        self.run(tool, json!({})).await.unwrap()
    }

    async fn run(&self, tool: &str, arguments: Value) -> Result<Value> {
        let json = self.call(tool, &arguments.to_string()).await?;
        Ok(serde_json::from_str(&json).unwrap())
    }

    async fn text(&self, tool: &str) -> String {
        let result = self.get(tool).await;
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    async fn object(&self, tool: &str) -> Value {
        serde_json::from_str(&self.text(tool).await).unwrap()
    }

    async fn fails(&self, tool: &str) -> Error {
        self.call(tool, "{}").await.unwrap_err()
    }

    async fn within(&self, milliseconds: u64, tool: &str) -> Result<String> {
        let mut options = CallOptions::default();
        options.timeout = Some(Duration::from_millis(milliseconds));
        self.call_with(tool, "{}", &options).await
    }

    async fn log_lines(&self) -> Vec<String> {
        let entries = self.logs(0).await.unwrap().into_iter();
        entries.map(|entry| entry.text).collect()
    }

    async fn stored(&self, key: &str) -> String {
        eventually(async || self.get_data(key).await.unwrap()).await
    }

    async fn save(&self, settings: Value) -> Result<SavedSettings> {
        self.save_settings(settings.as_object().unwrap().clone()).await
    }

    async fn grant_list(&self) -> Vec<String> {
        let grants = self.grants().await.unwrap().into_iter();
        grants.map(|grant| format!("{} {}", grant.name, grant.state.as_str())).collect()
    }
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T>, code: &str, words: &str) {
    let error = result.err().expect("it was not refused");
    assert_eq!(error.code(), code, "{error}");
    assert!(error.reason().contains(words), "no {words:?} in: {error}");
}

/// Polls until there is a value. The limit only keeps a broken test from hanging.
pub(crate) async fn eventually<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = look().await {
            return value;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "it never came");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}
