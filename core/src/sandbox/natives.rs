//! The functions through which JavaScript reaches the services; js/prelude.d.ts has their types.
//!
//! A plugin can tamper with the prelude's JavaScript, so every rule is enforced on this side.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use rquickjs::{Ctx, Exception, FromJs, Function, IntoJs, Object, TypedArray, Value};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::operations::Operations;
use super::timers::{TimerId, Timers};
use super::watchdog::Watchdog;
use super::worker::{CallId, Worker};
use super::{Pool, memory};
use crate::error::{Code, Error, Location, Result, error};
use crate::json::{self, Allowance};
use crate::services::files::PACKAGE_ROOT;
use crate::services::logs::LogLevel;
use crate::services::network::{self, FetchOptions, Request};
use crate::services::{Access, Budget, abilities, music};

pub(crate) struct Natives {
    pub pool: Arc<Pool>,
    pub worker: Arc<Worker>,
    pub watchdog: Rc<Watchdog>,
    pub timers: RefCell<Timers>,
    pub operations: RefCell<Operations>,
    has_failed_to_load: Cell<bool>,
    /// The calls that have settled in this turn.
    pub settled: RefCell<Vec<(CallId, Result<String>)>>,
    pub has_rejections: Cell<bool>,
    /// The codes thrown into JavaScript. A call can end with one, and with no made-up other.
    codes_thrown: RefCell<Vec<Code>>,
}

/// A thrown value, as the prelude describes it.
#[derive(Default, Deserialize)]
struct Thrown {
    text: String,
    stack: String,
    code: String,
    class: ErrorClass,
}

/// The classes of the engine's own errors that Carpel tells apart.
#[derive(Default, Deserialize, PartialEq)]
enum ErrorClass {
    SyntaxError,
    ReferenceError,
    StackOverflow,
    #[default]
    Other,
}

impl Natives {
    pub(super) fn new(pool: Arc<Pool>, worker: Arc<Worker>, watchdog: Rc<Watchdog>) -> Rc<Self> {
        Rc::new(Self {
            pool,
            worker,
            watchdog,
            timers: RefCell::default(),
            operations: RefCell::new(Operations::new()),
            has_failed_to_load: Cell::new(false),
            settled: RefCell::default(),
            has_rejections: Cell::new(false),
            codes_thrown: RefCell::default(),
        })
    }

    pub(crate) fn access(&self) -> &Access {
        &self.worker.spec.access
    }

    /// Turns the JSON of a [`Thrown`] into an error, with the plugin's secrets masked.
    pub(super) fn failure(&self, description: &str) -> Error {
        let description = json::without_lone_surrogates(description);
        let thrown: Thrown = serde_json::from_str(&description).unwrap_or_default();
        let code = match Code::parse(&thrown.code) {
            Some(code) if self.codes_thrown.borrow().contains(&code) => code,
            _ if thrown.class == ErrorClass::StackOverflow => Code::StackOverflow,
            _ => Code::PluginError,
        };
        let is_plugins = |frame: &&str| !frame.contains("carpel:") && !frame.trim().is_empty();
        let frames: Vec<_> = thrown.stack.lines().filter(is_plugins).collect();
        let mut failure = Error::new(code, self.access().presentable(&thrown.text));
        if matches!(thrown.class, ErrorClass::SyntaxError | ErrorClass::ReferenceError) {
            failure.details().is_coding_mistake = true;
        }
        if !frames.is_empty() {
            failure.details().stack = Some(self.access().presentable(&frames.join("\n")));
        }
        if let Some(location) = frames.iter().find_map(|frame| self.location(frame)) {
            failure.reason += &format!(" (at {location})");
            failure.details().location = Some(location);
        }
        if !self.has_failed_to_load.get() {
            return failure;
        }
        if matches!(failure.code, Code::PluginError | Code::StackOverflow) {
            failure.code = Code::LoadFailed;
        }
        failure.during("the script failed to load")
    }

    /// What is thrown from now on is why the code did not load. The next call gets a new engine.
    pub(crate) fn note_load_failure(&self) {
        self.has_failed_to_load.set(true);
        self.worker.retire();
    }

    /// Reads `at name (file:line:column)` or `at file:line:column`.
    fn location(&self, frame: &str) -> Option<Location> {
        let frame = frame.trim().strip_prefix("at ")?.trim_end_matches(')');
        let (rest, column) = frame.rsplit_once(':')?;
        let (rest, line) = rest.rsplit_once(':')?;
        let after_names = rest.match_indices(" (").filter_map(|(at, _)| rest.get(at + 2..));
        let mut files = std::iter::once(rest)
            .chain(after_names)
            .map(|file| file.strip_prefix(PACKAGE_ROOT).unwrap_or(file));
        Some(Location {
            file: files.find(|file| self.access().files.index.contains(file))?.to_owned(),
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }

    /// Runs a service for the current turn, and throws its error into JavaScript.
    pub(crate) fn serve<T>(
        &self,
        ctx: &Ctx<'_>,
        service: impl FnOnce(&Access, &Budget) -> Result<T>,
    ) -> rquickjs::Result<T> {
        let budget = self.watchdog.budget();
        let result =
            budget.and_then(|budget| self.watchdog.outside(|| service(self.access(), &budget)));
        result.map_err(|failure| self.throw(ctx, &failure))
    }

    pub(crate) fn throw(&self, ctx: &Ctx<'_>, failure: &Error) -> rquickjs::Error {
        self.exception(ctx, failure).map_or_else(|worse| worse, Exception::throw)
    }

    pub(super) fn exception<'js>(
        &self,
        ctx: &Ctx<'js>,
        failure: &Error,
    ) -> rquickjs::Result<Exception<'js>> {
        if !self.codes_thrown.borrow().contains(&failure.code) {
            self.codes_thrown.borrow_mut().push(failure.code);
        }
        let exception = Exception::from_message(ctx.clone(), failure.reason())?;
        exception.set("code", failure.code())?;
        Ok(exception)
    }

    fn settle(&self, id: CallId, is_fulfilled: bool, json: &str) {
        let result = if is_fulfilled {
            json::check_limits(json, self.access().limits(), "the result")
                .map(|()| json::without_lone_surrogates(json).into_owned())
        } else {
            Err(self.failure(json))
        };
        self.settled.borrow_mut().push((id, result));
    }
}

/// A string from JavaScript. Half an emoji becomes U+FFFD, where rquickjs would fail.
pub(crate) struct Text(pub String);

impl<'js> FromJs<'js> for Text {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let bytes = rquickjs::String::from_js(ctx, value)?.to_cstring()?;
        let mut text = String::with_capacity(bytes.len());
        for chunk in bytes.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            // A surrogate is three invalid bytes, of which only the first is this one.
            if chunk.invalid().starts_with(&[0xed]) {
                text.push(char::REPLACEMENT_CHARACTER);
            }
        }
        Ok(Self(text))
    }
}

/// A string that names something. Such strings are copied and quoted, so a long one is refused.
pub(crate) struct Name(pub String);

impl<'js> FromJs<'js> for Name {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let Text(text) = Text::from_js(ctx, value)?;
        if text.len() > 1 << 20 {
            return Err(Exception::throw_range(
                ctx,
                "a name or path is longer than the limit of 1 MiB",
            ));
        }
        Ok(Self(text))
    }
}

/// Adds a function to `$host`. Its body sees the natives and the context under the given names.
macro_rules! define {
    ($host:ident, $all:ident; $($name:literal => |$natives:ident, $ctx:pat_param $(, $argument:ident: $type:ty)*| $body:expr,)+) => {$({
        let $natives = Rc::clone($all);
        let function = move |$ctx: Ctx<'js> $(, $argument: $type)*| $body;
        $host.set($name, Function::new($host.ctx().clone(), function)?)?;
    })+};
}
#[cfg(feature = "hana")]
pub(crate) use define;

pub(super) fn object<'js>(ctx: &Ctx<'js>, all: &Rc<Natives>) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    define! { host, all;
        "settle" => |natives, _, id: CallId, is_fulfilled: bool, json: Text| {
            natives.settle(id, is_fulfilled, &json.0);
        },
        "settleMissing" => |natives, _, id: CallId| {
            let missing = error!(MissingExport, "the script does not export that function");
            natives.settled.borrow_mut().push((id, Err(missing)));
        },
        "unavailable" => |natives, ctx, what: Text| {
            natives.serve::<()>(&ctx, |_, _| Err(error!(NotAvailable, "{} is not available", what.0)))
        },
        "noteRejection" => |natives, _| natives.has_rejections.set(true),
        "log" => |natives, ctx, level: Text, line: Text| natives.serve(&ctx, |access, _| {
            access.log(LogLevel::named(&level.0), &line.0);
            Ok(())
        }),
        "setTimer" => |natives, _, id: TimerId, delay_ms: u32| {
            natives.timers.borrow_mut().set(id, Duration::from_millis(delay_ms.into()));
        },
        "clearTimer" => |natives, _, id: TimerId| {
            natives.timers.borrow_mut().clear(id);
        },
        "encodeUtf8" => |_natives, ctx, text: Text| TypedArray::<u8>::new_copy(ctx, text.0),
        "decodeUtf8" => |natives, ctx, bytes: TypedArray<'js, u8>| decode_utf8(&ctx, &natives, &bytes),
        "dataGet" => |natives, ctx, key: Text| natives.serve(&ctx, |access, _| access.data.get(&key.0)),
        "dataSet" => |natives, ctx, key: Text, json: Text| natives.serve(&ctx, |access, _| {
            access.data.set(&key.0, &json::without_lone_surrogates(&json.0))
        }),
        "dataDelete" => |natives, ctx, key: Text| {
            natives.serve(&ctx, |access, _| access.data.delete(&key.0))
        },
        "dataKeys" => |natives, ctx, prefix: Text| {
            natives.serve(&ctx, |access, _| access.data.keys(&prefix.0))
        },
        "memorySave" => |natives, ctx, content: Text| {
            natives.serve(&ctx, |access, _| Ok(memory::saved(&access.memory.save(content.0)?)))
        },
        "memoryRecall" => |natives, ctx, query: Text, count: f64| natives.serve(&ctx, |access, budget| {
            let query = access.wait(budget, access.memory.query(&query.0, memory::count(count)?))?;
            memory::list(access.memory.recall(query)?, access.limits())
        }),
        "memorySearch" => |natives, ctx, keyword: Text, kind: Name, limit: f64| {
            natives.serve(&ctx, |access, _| {
                let found = access.memory.search(&keyword.0, &kind.0, memory::count(limit)?)?;
                memory::list(found, access.limits())
            })
        },
        "memoryDelete" => |natives, ctx, id: f64| {
            natives.serve(&ctx, |access, _| access.memory.delete(id as i64))
        },
        "fetch" => |natives, ctx, head: Text, body: Option<Text>| {
            natives.serve(&ctx, |access, budget| fetch(&ctx, access, budget, &head.0, body))
        },
        "listAbilities" => |natives, _| natives.access().services.abilities.list(),
        "callAbility" => |natives, ctx, name: Name, input: Text| {
            natives.serve(&ctx, |access, budget| abilities::call(access, &name.0, &input.0, budget))
        },
        "modelsCallId" => |natives, _, id: CallId| natives.worker.running_call(id).map(|call| call.id),
        "reportProgress" => |natives, _, id: CallId, message: Text, fraction: Option<f64>| {
            if let Some(call) = natives.worker.running_call(id) {
                call.report_from(natives.access(), &message.0, fraction);
            }
        },
        "playMusic" => |natives, ctx, source: Name, title: Name, artist: Name| {
            natives.serve(&ctx, |access, budget| music::play(access, &source.0, title.0, artist.0, budget))
        },
        "controlMusic" => |natives, ctx, command: Text| natives.serve(&ctx, |access, budget| {
            music::control(access, budget, |player| async move {
                match command.0.as_str() {
                    "pause" => player.pause().await,
                    "resume" => player.resume().await,
                    _ => player.stop().await,
                }
            })
        }),
        "musicStatus" => |natives, ctx| natives.serve(&ctx, |access, budget| {
            let status = music::control(access, budget, |player| async move { player.status().await })?;
            let (state, title, artist) = (status.state, status.title, status.artist);
            Ok(serde_json::json!({ "state": state, "title": title, "artist": artist }).to_string())
        }),
    }
    Ok(host)
}

#[allow(unsafe_code)]
fn decode_utf8<'js>(
    ctx: &Ctx<'js>,
    natives: &Natives,
    bytes: &TypedArray<'js, u8>,
) -> rquickjs::Result<Value<'js>> {
    // SAFETY: no JavaScript runs while the slice is in use, so the buffer stays as it is.
    let bytes = unsafe { bytes.as_bytes() }.unwrap_or_default();
    // Each invalid byte becomes three.
    let size = |it: std::str::Utf8Chunk<'_>| it.valid().len() + 3 * it.invalid().len().min(1);
    let limits = natives.access().limits();
    if bytes.len() as u64 > limits.heap_bytes / 3 {
        let size = bytes.utf8_chunks().map(size).sum::<usize>() as u64;
        natives.serve(ctx, |_, _| Allowance::of(limits.heap_bytes).spend(size, "the text"))?;
    }
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
    text.as_ref().into_js(ctx)
}

pub(crate) fn parse_request<T: DeserializeOwned>(access: &Access, text: &str) -> Result<T> {
    json::check_size(text.len(), access.limits(), "the request")?;
    json::check_tree(text.as_bytes(), access.limits(), "the request")?;
    serde_json::from_str(&json::without_lone_surrogates(text))
        .map_err(|cause| error!(InvalidInput, "the request is malformed: {cause}"))
}

fn fetch<'js>(
    ctx: &Ctx<'js>,
    access: &Access,
    budget: &Budget,
    head: &str,
    body: Option<Text>,
) -> Result<Object<'js>> {
    let (method, url, headers): (String, String, _) = parse_request(access, head)?;
    let body = body.map(|body| body.0.into_bytes());
    let body_bytes = body.as_ref().map_or(0, Vec::len);
    json::check_size(body_bytes, access.limits(), "the request body")?;
    let request = Request::new(&method, &url, headers, body)?;
    let fetched = network::fetch(access, request, &FetchOptions::USUAL, budget)?;

    let mut headers = IndexMap::<String, Vec<&str>>::new();
    for (name, value) in &fetched.response.headers {
        headers.entry(name.to_ascii_lowercase()).or_default().push(value);
    }
    let joined = Object::new(ctx.clone())?;
    for (name, values) in headers {
        joined.set(name, values.join(", "))?;
    }
    let response = Object::new(ctx.clone())?;
    response.set("status", fetched.response.status)?;
    response.set("url", fetched.url.as_str())?;
    response.set("headers", joined)?;
    response.set("body", fetched.response.text().as_ref())?;
    Ok(response)
}
