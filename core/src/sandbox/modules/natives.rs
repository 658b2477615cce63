//! The functions that only programs of modules have; js/modules/modules.d.ts has their types.

use std::rc::Rc;
use std::sync::Arc;

use rquickjs::{Ctx, Function, Object};

use super::loader::{compile_common_js, import_now};
use crate::error::{Result, error};
use crate::json;
use crate::limits::size;
use crate::registry::Registrations;
use crate::sandbox::natives::{Natives, Text, define};
use crate::sandbox::operations::{Answer, Operation, OperationId};
use crate::sandbox::timers::TimerId;

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<Natives>) -> rquickjs::Result<()> {
    define! { host, all;
        "importNow" => |_natives, ctx, path: Text| import_now(&ctx, &path.0),
        "compileCommonJs" => |natives, ctx, path: Text| compile_common_js(&ctx, &natives, &path.0),
        "nodeModules" => |_natives, _| super::built_in::node_modules(),
        "conversation" => |natives, ctx| {
            natives.serve(&ctx, |_, budget| Ok(budget.terms.conversation.clone()))
        },
        "hastenTimer" => |natives, _, id: TimerId| natives.timers.borrow_mut().hasten(id),
        "disownTurn" => |natives, _| natives.timers.borrow_mut().owner = None,
        "abortOperation" => |natives, _, id: OperationId| {
            natives.operations.borrow_mut().take(id);
        },
        "noteLoadFailure" => |natives, _| natives.note_load_failure(),
        "register" => |natives, ctx, all: Text| natives.serve(&ctx, |_, _| register(&natives, &all.0)),
        "requireCapability" => |natives, ctx, name: Text| {
            natives.serve(&ctx, |access, budget| access.require_capability(&name.0, budget))
        },
        "readSettings" => |natives, ctx| {
            natives.serve(&ctx, |access, budget| Ok(access.scoped_settings(budget)?.to_string()))
        },
        "saveSettings" => |natives, ctx, changes: Text| natives.serve(&ctx, |access, budget| {
            access.save_scoped_settings(&json::without_lone_surrogates(&changes.0), budget)
        }),
        "describeFile" => |natives, ctx, path: Text| natives.serve(&ctx, |access, _| {
            let file = access.describe_file(&path.0)?;
            Ok(serde_json::json!({ "size": file.size, "mime": file.media_type }).to_string())
        }),
        "busDirectory" => |natives, ctx| natives.serve(&ctx, |_, _| natives.pool.bus()?.directory()),
        "busEmit" => |natives, ctx, event: Text, conversation: Option<Text>| {
            natives.serve(&ctx, |access, budget| {
                let event = json::without_lone_surrogates(&event.0);
                natives.pool.bus()?.emit_from(access, budget, &event, conversation.map(|id| id.0))
            })
        },
        "busRequest" => |natives, ctx, id: OperationId, kind: Text, payload: Text| {
            natives.serve(&ctx, |_, _| request(&natives, id, kind.0, &payload.0))
        },
    }
    Ok(())
}

fn register(natives: &Natives, json: &str) -> Result<()> {
    let (worker, access) = (&natives.worker, natives.access());
    let limit = access.limits().manifest_bytes;
    if json.len() as u64 > limit {
        let limit = size(limit);
        return Err(error!(
            LimitExceeded,
            "what the plugin registers is larger than the limit of {limit} (manifest_bytes)"
        ));
    }
    let json = json::without_lone_surrogates(json);
    let modules = access.manifest.modules().cloned().unwrap_or_default();
    let mut registrations = Registrations::read(&json, &modules)?;
    for problem in &mut registrations.problems {
        *problem = access.presentable(problem);
    }
    if let Some(revision) = worker.spec.revision {
        access.registry().register(access.id(), revision, &registrations)?;
    }
    *worker.registrations.lock() = Some(registrations);
    Ok(())
}

fn request(natives: &Natives, id: OperationId, kind: String, payload: &str) -> Result<()> {
    json::check_limits(payload, natives.access().limits(), "the payload")?;
    let (bus, caller) = (natives.pool.bus()?, Arc::clone(&natives.worker.spec.access));
    let payload = json::without_lone_surrogates(payload).into_owned();
    let operation = Operation { id, bytes: kind.len() + payload.len(), is_blocking: false };
    natives.start(operation, |budget| async move {
        let json = bus.request_from(caller, budget, kind, payload).await?;
        Ok(Answer { json, bytes: None })
    })
}
