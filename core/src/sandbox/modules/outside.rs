//! The functions that reach beyond the plugin, off its thread: `fetch`, `ctx.resources` and
//! `ctx.abilities`. js/modules/modules.d.ts has their types.

use std::rc::Rc;
use std::sync::Arc;

use rquickjs::{Ctx, Function, Object};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use ureq::http::StatusCode;

use super::bytes::Bytes;
use crate::error::{Result, error};
use crate::sandbox::natives::{Natives, Text, define};
use crate::sandbox::operations::{Answer, Operation, OperationId};
use crate::services::folders::Resource;
use crate::services::network::{Request, Terms, declared};
use crate::services::{Access, Budget};
use crate::{executor, json};

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<Natives>) -> rquickjs::Result<()> {
    define! { host, all;
        "startFetch" => |natives, ctx, id: OperationId, head: Text, body: Option<Bytes>| {
            natives.serve(&ctx, |access, _| {
                let body = body.map(|body| body.0);
                let size = body.as_ref().map_or(0, Vec::len);
                json::check_size(size, access.limits(), "the request body")?;
                start(&natives, id, &head.0, size, |access, head, budget| fetch(access, head, body, budget))
            })
        },
        "startResourceTask" => |natives, ctx, id: OperationId, task: Text, content: Bytes| {
            natives.serve(&ctx, |_, _| {
                let bus = natives.pool.bus()?;
                start(&natives, id, &task.0, content.0.len(), move |access, task, budget| {
                    let done = access.use_resource(task, &content.0, budget)?;
                    if let Some(Err(failure)) = done.change.map(|change| bus.announce(&change)) {
                        log::warn!("The watchers of a folder miss a change: {failure}");
                    }
                    Ok(Answer { json: done.answer.to_string(), bytes: done.content })
                })
            })
        },
        "startAbility" => |natives, ctx, id: OperationId, name: Text, input: Text| {
            natives.serve(&ctx, |_, _| {
                start(&natives, id, &name.0, input.0.len(), move |access, name: String, budget| {
                    Ok(Answer { json: access.call_ability(&name, &input.0, budget)?, bytes: None })
                })
            })
        },
        "resourceKey" => |natives, ctx, resource: Text| {
            natives.serve(&ctx, |access, _| Ok(parse::<Resource>(access, &resource.0)?.to_string()))
        },
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(access: &Access, text: &str) -> Result<T> {
    json::check_size(text.len(), access.limits(), "the request")?;
    serde_json::from_str(&json::without_lone_surrogates(text))
        .map_err(|cause| error!(InvalidInput, "the request is malformed: {cause}"))
}

/// Runs work that blocks, with the JSON of its request parsed. `bytes` is what else it holds.
fn start<T: DeserializeOwned + Send + 'static>(
    natives: &Natives,
    id: OperationId,
    request: &str,
    bytes: usize,
    work: impl FnOnce(&Access, T, &Budget) -> Result<Answer> + Send + 'static,
) -> Result<()> {
    let access = Arc::clone(&natives.worker.spec.access);
    let operation = Operation { id, bytes: request.len() + bytes, is_blocking: true };
    let request = parse(&access, request)?;
    natives.start(operation, |budget| executor::blocking(move || work(&access, request, &budget)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    follows_redirects: bool,
    /// It comes from `ctx.network.fetch`, as do the other two.
    is_declared: bool,
    timeout_ms: Option<f64>,
    max_response_bytes: Option<f64>,
}

fn fetch(access: &Access, head: Head, body: Option<Vec<u8>>, budget: &Budget) -> Result<Answer> {
    let request = || Request::new(&head.method, &head.url, head.headers, body);
    let fetched = if head.is_declared {
        let overrides = declared::Overrides {
            timeout_ms: head.timeout_ms,
            response_bytes: head.max_response_bytes,
            follows_redirects: head.follows_redirects,
        };
        let request = || declared::require_web_url(&head.url).and_then(|()| request());
        access.fetch_as_declared(request, &overrides, budget)?
    } else {
        let terms = Terms { follows_redirects: head.follows_redirects, ..Terms::USUAL };
        access.fetch_on(request()?, &terms, budget)?
    };
    let response = fetched.response;
    let status = StatusCode::from_u16(response.status).ok();
    let head = json!({
        "url": fetched.url.as_str(),
        "redirected": fetched.was_redirected,
        "status": response.status,
        "statusText": status.and_then(|status| status.canonical_reason()).unwrap_or_default(),
        "headers": response.headers,
    });
    Ok(Answer { json: head.to_string(), bytes: Some(response.body) })
}
