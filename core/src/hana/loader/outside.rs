//! The functions that reach beyond the plugin, off its thread: `fetch`, `ctx.resources` and
//! `ctx.abilities`. js/modules/modules.d.ts has their types.

use std::rc::Rc;
use std::sync::Arc;

use rquickjs::{Ctx, Function, Object};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use ureq::http::StatusCode;

use super::ModuleNatives;
use super::bytes::Bytes;
use crate::error::Result;
use crate::hana::network;
use crate::hana::resources::{self, ResourceRequest};
use crate::sandbox::natives::{Name, Text, define, parse_request};
use crate::sandbox::operations::{Lane, Operation, OperationId, Output};
use crate::services::folders::Resource;
use crate::services::network::{FetchOptions, Request};
use crate::services::{self, Access, Budget, abilities};
use crate::{executor, json};

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<ModuleNatives>) -> rquickjs::Result<()> {
    define! { host, all;
        "startFetch" => |natives, ctx, id: OperationId, head: Text, body: Option<Bytes>| {
            natives.serve(&ctx, |access, _| {
                let body = body.map(|body| body.0);
                let size = body.as_ref().map_or(0, Vec::len);
                json::check_size(size, access.limits(), "the request body")?;
                start(&natives, id, Lane::Blocking, &head.0, size, |access, head, budget| fetch(access, head, body, budget))
            })
        },
        "startResourceTask" => |natives, ctx, id: OperationId, request: Text, content: Bytes| {
            natives.serve(&ctx, |_, _| {
                let (bus, disk) = (natives.bus()?, Arc::clone(&natives.disk));
                let lane = match parse_request(natives.access(), &request.0)? {
                    ResourceRequest::Read { .. } => Lane::Alone,
                    _ => Lane::Blocking,
                };
                start(&natives, id, lane, &request.0, content.0.len(), move |access, request, budget| {
                    let done = resources::run(access, &disk, request, &content.0, budget)?;
                    if let Some(Err(failure)) = done.change.map(|change| bus.tell_watchers(&change)) {
                        log::warn!("The watchers of a folder miss a change: {failure}");
                    }
                    Ok(Output { json: done.answer.to_string(), bytes: done.content })
                })
            })
        },
        "startAbility" => |natives, ctx, id: OperationId, name: Name, input: Text| {
            natives.serve(&ctx, |_, _| {
                start(&natives, id, Lane::Blocking, &name.0, input.0.len(), move |access, name: String, budget| {
                    Ok(Output { json: abilities::call(access, &name, &input.0, budget)?, bytes: None })
                })
            })
        },
        "resourceKey" => |natives, ctx, resource: Text| {
            natives.serve(&ctx, |access, _| Ok(parse_request::<Resource>(access, &resource.0)?.to_string()))
        },
    }
    Ok(())
}

/// Runs work that blocks, with its request's JSON parsed. `bytes` is what else the work holds.
fn start<T: DeserializeOwned + Send + 'static>(
    natives: &ModuleNatives,
    id: OperationId,
    lane: Lane,
    request: &str,
    bytes: usize,
    work: impl FnOnce(&Access, T, &Budget) -> Result<Output> + Send + 'static,
) -> Result<()> {
    let access = Arc::clone(&natives.worker.spec.access);
    let operation = Operation { id, bytes: json::weight(request) + bytes as u64, lane };
    let request = parse_request(&access, request)?;
    natives.start(operation, |budget| executor::blocking(move || work(&access, request, &budget)))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestHead {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    follows_redirects: bool,
    /// The request comes from `ctx.network.fetch`, which alone sets the next two fields.
    is_declared: bool,
    timeout_ms: Option<f64>,
    max_response_bytes: Option<f64>,
}

fn fetch(
    access: &Access,
    head: RequestHead,
    body: Option<Vec<u8>>,
    budget: &Budget,
) -> Result<Output> {
    let request = || Request::new(&head.method, &head.url, head.headers, body);
    let fetched = if head.is_declared {
        let overrides = network::Overrides {
            timeout_ms: head.timeout_ms,
            response_bytes: head.max_response_bytes,
            follows_redirects: head.follows_redirects,
        };
        let request = || network::require_web_url(&head.url).and_then(|()| request());
        network::fetch_as_declared(access, request, &overrides, budget)?
    } else {
        let options =
            FetchOptions { follows_redirects: head.follows_redirects, ..FetchOptions::USUAL };
        services::network::fetch(access, request()?, &options, budget)?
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
    Ok(Output { json: head.to_string(), bytes: Some(response.body) })
}
