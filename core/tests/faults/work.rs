//! Numbered writes of every kind, and the check that none is lost or torn.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use carpel::{
    Carpel, Emitted, InstallOptions, MessageEvent, MessageRole, Options, Plugin, Result,
    WebPageOptions,
};
use serde_json::{Value, json};

use crate::support::{Calls, ID, Source, script};

const UPGRADED: &str = "upgraded";
/// Writes go round this many keys and files, so that they replace as well as add.
const SLOTS: u64 = 16;

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Kind {
    Data,
    File,
    Settings,
    Install,
    Upgrade,
    Event,
}

impl Kind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Data, Self::File, Self::Settings, Self::Install, Self::Upgrade, Self::Event];
}

pub(crate) async fn open(folder: &Path) -> Result<Carpel> {
    let mut options = Options::default();
    options.manual_delivery = true;
    Carpel::open(folder, options).await
}

pub(crate) async fn install(carpel: &Carpel, source: &Source) -> Result<Plugin> {
    let offer = carpel.inspect_bytes(source.zip()).await?;
    let info = carpel.install(&offer, InstallOptions::default()).await?;
    Ok(carpel.plugin(info.package.id))
}

pub(crate) async fn say(carpel: &Carpel, text: impl ToString) -> Result<Emitted> {
    let message = MessageEvent::new(MessageRole::User, text.to_string());
    carpel.conversation("c").emit(message).await
}

/// Sends one Bridge message. An error is the whole reply.
pub(crate) async fn bridge(plugin: &Plugin, method: &str, args: &[&str]) -> Result<Value, String> {
    let page = plugin.open_web_page(&WebPageOptions::default()).await;
    let page = page.map_err(describe)?;
    let message = json!({ "id": 1, "method": method, "args": args }).to_string();
    let mut reply: Value = serde_json::from_str(&page.answer(&message).await).unwrap();
    match (reply["code"].as_str(), reply["error"].as_str()) {
        (Some(code), Some(reason)) => Err(format!("{code}: {reason}")),
        _ => Ok(reply["value"].take()),
    }
}

pub(crate) fn describe(error: carpel::Error) -> String {
    format!("{}: {error}", error.code())
}

pub(crate) fn with_page(source: Source) -> Source {
    source.with("customPageWebView", json!({ "entry": "page.html" })).file("page.html", "")
}

pub(crate) fn hearing(source: Source) -> Source {
    let hook = json!({ "event": "message_sent", "handler": "heard" });
    source.with("hooks", json!([hook]))
}

/// Installs the plugins that the writes go to.
pub(crate) async fn prepare(carpel: &Carpel) {
    let code = "exports.put = (p) => dataStore.set(p.key, p.value);
        const count = (key) => dataStore.set(key, dataStore.get(key) + 1);
        async function heard({ message }) {
          count('began/' + message);
          await new Promise((done) => setTimeout(done, 1));
          count('ended/' + message);
        }";
    let settings = json!([{ "name": "a" }, { "name": "b" }]);
    let source = hearing(with_page(script(code))).with("config", settings);
    install(carpel, &source).await.unwrap();
    install(carpel, &version(UPGRADED, 0)).await.unwrap();
}

/// Up to several database pages of text that tells its own number.
fn text(number: u64) -> String {
    format!("{number} ").repeat(1 + (number * 997 % 2000) as usize)
}

/// Its manifest, script, files and grant each tell the number.
fn version(id: &str, number: u64) -> Source {
    let source = script(&format!("exports.number = () => {number};"));
    source
        .with("id", id)
        .with("version", format!("{number}.0.0"))
        .with("allowedHosts", json!([format!("v{number}.test")]))
        .file("a.txt", text(number))
        .file("more/b.txt", text(number))
}

/// Makes one write. Numbers must rise.
pub(crate) async fn write(carpel: &Carpel, kind: Kind, number: u64) -> Result<(), String> {
    let (plugin, slot) = (carpel.plugin(ID), format!("slot{}", number % SLOTS));
    let written = match kind {
        Kind::Data => {
            let arguments = json!({ "key": slot, "value": text(number) });
            plugin.run("put", arguments).await.map(drop)
        }
        Kind::File => {
            let contents = BASE64_STANDARD.encode(text(number));
            let written = bridge(&plugin, "writeFile", &[&slot, &contents]).await;
            return written.map(drop);
        }
        Kind::Settings => {
            let both = json!({ "a": number.to_string(), "b": number.to_string() });
            plugin.save(both).await.map(drop)
        }
        Kind::Install => {
            let source = version(&format!("new{number}"), number);
            install(carpel, &source).await.map(drop)
        }
        Kind::Upgrade => install(carpel, &version(UPGRADED, number)).await.map(drop),
        Kind::Event => say(carpel, number).await.map(|it| assert_eq!(it.queued_for, [ID])),
    };
    written.map_err(describe)
}

/// The writes that have returned.
#[derive(Default)]
pub(crate) struct Ledger {
    newest: BTreeMap<(Kind, u64), u64>,
    installs: Vec<u64>,
    events: Vec<u64>,
    audited: u64,
    pub writes: u64,
    /// The hook runs that were cut off.
    pub interrupted: usize,
}

impl Ledger {
    pub(crate) fn note(&mut self, kind: Kind, number: u64) {
        self.writes += 1;
        match kind {
            Kind::Data | Kind::File => _ = self.newest.insert((kind, number % SLOTS), number),
            Kind::Settings | Kind::Upgrade => _ = self.newest.insert((kind, 0), number),
            Kind::Install => self.installs.push(number),
            Kind::Event => self.events.push(number),
        }
    }

    /// Each holds what was last written to it, or all of a later write that did not return.
    pub(crate) async fn check_values(&self, carpel: &Carpel) {
        let plugin = carpel.plugin(ID);
        for (&(kind, slot), &written) in &self.newest {
            let key = format!("slot{slot}");
            let found = match kind {
                Kind::Data => {
                    let json = plugin.get_data(&key).await.unwrap().unwrap();
                    number_of(&serde_json::from_str::<String>(&json).unwrap())
                }
                Kind::File => {
                    let file = plugin.locate_file(&key).await.unwrap();
                    number_of(&fs::read_to_string(file).unwrap())
                }
                Kind::Settings => {
                    let both = json!(plugin.settings().await.unwrap());
                    assert_eq!(both[0]["value"], both[1]["value"]);
                    both[0]["value"].as_str().unwrap().parse().unwrap()
                }
                _ => whole_version(&carpel.plugin(UPGRADED)).await,
            };
            assert!(found >= written, "{kind:?} {written} was lost to {found}");
        }
    }

    /// Checks all that was noted, and clears away the new plugins and the events' traces.
    pub(crate) async fn settle(&mut self, carpel: &Carpel, folder: &Path) {
        self.check_values(carpel).await;
        self.settle_events(carpel).await;
        for package in fs::read_dir(folder.join("packages")).unwrap() {
            let package = package.unwrap();
            let offer = carpel.inspect(package.path()).await.unwrap();
            assert_eq!(*offer.preview().package.digest, package.file_name());
        }
        for info in carpel.plugins().await.unwrap() {
            let plugin = carpel.plugin(info.package.id);
            if plugin.id() == ID {
                continue;
            }
            let number = whole_version(&plugin).await;
            if plugin.id() != UPGRADED {
                self.installs.retain(|installed| *installed != number);
                plugin.purge().await.unwrap();
            }
        }
        assert_eq!(self.installs, [0; 0], "installs were lost");
    }

    /// No handler ran twice, and each event was handled or is audited as cut off.
    async fn settle_events(&mut self, carpel: &Carpel) {
        carpel.deliver_events().await.unwrap();
        let plugin = carpel.plugin(ID);
        let ended = plugin.data_keys("ended/").await.unwrap();
        self.events.retain(|number| !ended.contains(&format!("ended/{number}")));
        let began = plugin.data_keys("began/").await.unwrap();
        for key in began.iter().chain(&ended) {
            assert_eq!(plugin.stored(key).await, "1", "{key}");
            plugin.delete_data(key).await.unwrap();
        }
        let entries = plugin.audit(self.audited).await.unwrap();
        self.audited = entries.last().map_or(self.audited, |last| last.sequence);
        let runs = entries.iter().filter(|entry| entry.target == "heard");
        let cut_off = runs.filter(|run| run.error_code.is_some()).count();
        let unhandled = std::mem::take(&mut self.events);
        assert!(unhandled.len() <= cut_off, "events {unhandled:?} were lost");
        self.interrupted += cut_off;
    }
}

fn number_of(found: &str) -> u64 {
    let number = found.split(' ').next().unwrap().parse().unwrap();
    assert!(found == text(number), "write {number} is torn");
    number
}

/// The number that the plugin's code, version and grant all tell.
async fn whole_version(plugin: &Plugin) -> u64 {
    let number = plugin.get("number").await.as_u64().unwrap();
    let package = plugin.info().await.unwrap().package;
    assert_eq!(package.version, format!("{number}.0.0"));
    assert!(package.tools[0].model_name.is_some());
    let grant = format!("host:v{number}.test granted");
    assert_eq!(plugin.grant_list().await, [grant]);
    number
}

/// SQLite's own check of a closed store, and that of the running total of data.
pub(crate) fn check_database(folder: &Path) {
    let db = rusqlite::Connection::open(folder.join("carpel.db")).unwrap();
    let sql = "SELECT (SELECT group_concat(integrity_check) FROM pragma_integrity_check),
        (SELECT count(*) FROM pragma_foreign_key_check),
        (SELECT total(bytes) FROM data_usage)
            - (SELECT total(octet_length(key) + octet_length(value)) FROM data)";
    let found: (String, i64, f64) = db.query_row(sql, [], |row| row.try_into()).unwrap();
    assert_eq!(found, ("ok".to_owned(), 0, 0.0));
}
