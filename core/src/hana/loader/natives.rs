//! The functions that only programs of modules have; js/modules/modules.d.ts has their types.

use std::rc::Rc;
use std::sync::Arc;

use rquickjs::{Ctx, Function, Object};

use super::ModuleNatives;
use super::imports::{compile_common_js, import_now};
use super::registering::register;
use crate::bus::directory::system_capability;
use crate::bus::requests::Caller;
use crate::error::Result;
use crate::json;
use crate::registry::Permission;
use crate::sandbox::natives::{Name, Text, define};
use crate::sandbox::operations::{Lane, Operation, OperationId, Output};
use crate::sandbox::timers::TimerId;
use crate::services::files::media_type;
use crate::store::disk_error;

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<ModuleNatives>) -> rquickjs::Result<()> {
    define! { host, all;
        "importNow" => |_natives, ctx, path: Text| import_now(&ctx, &path.0),
        "compileCommonJs" => |natives, ctx, path: Name| compile_common_js(&ctx, &natives, &path.0),
        "nodeModules" => |_natives, _| super::built_in::node_modules(),
        "conversation" => |natives, ctx| {
            natives.serve(&ctx, |_, budget| Ok(budget.options.conversation.clone()))
        },
        "hastenTimer" => |natives, _, id: TimerId| natives.timers.borrow_mut().hasten(id),
        "disownTurn" => |natives, _| natives.timers.borrow_mut().owner = None,
        "abortOperation" => |natives, _, id: OperationId| {
            natives.operations.borrow_mut().take(id);
        },
        "noteLoadFailure" => |natives, _| natives.note_load_failure(),
        "register" => |natives, ctx, all: Text| natives.serve(&ctx, |_, _| register(&natives, &all.0)),
        "requireCapability" => |natives, ctx, name: Name| {
            natives.serve(&ctx, |access, budget| access.require(Permission::Capability(&name.0), budget))
        },
        "maskSecrets" => |natives, ctx| {
            natives.serve(&ctx, |access, budget| natives.settings.mask_secrets(access, budget))
        },
        "readSettings" => |natives, ctx, path: Text| natives.serve(&ctx, |access, budget| {
            let path: Vec<String> = serde_json::from_str(&json::without_lone_surrogates(&path.0)).unwrap_or_default();
            natives.settings.read(access, &path, budget)
        }),
        "saveSettings" => |natives, ctx, changes: Text| natives.serve(&ctx, |access, budget| {
            natives.settings.save(access, &json::without_lone_surrogates(&changes.0), budget)
        }),
        "describeFile" => |natives, ctx, path: Name| natives.serve(&ctx, |access, _| {
            let size = access.locate_file(&path.0)?.metadata().map_err(disk_error)?.len();
            Ok(serde_json::json!({ "size": size, "mime": media_type(&path.0) }).to_string())
        }),
        "busDirectory" => |natives, ctx| natives.serve(&ctx, |_, _| natives.bus()?.capabilities()),
        "busEmit" => |natives, ctx, event: Text, conversation: Option<Name>| {
            natives.serve(&ctx, |access, budget| {
                let event = json::without_lone_surrogates(&event.0);
                natives.bus()?.emit_from(access, budget, &event, conversation.map(|id| id.0))
            })
        },
        "busRequest" => |natives, ctx, id: OperationId, kind: Name, payload: Text| {
            natives.serve(&ctx, |_, _| request(&natives, id, kind.0, &payload.0))
        },
    }
    Ok(())
}

fn request(natives: &ModuleNatives, id: OperationId, kind: String, payload: &str) -> Result<()> {
    json::check_limits(payload, natives.access().limits(), "the payload")?;
    let (bus, access) = (natives.bus()?, Arc::clone(&natives.worker.spec.access));
    let payload = json::without_lone_surrogates(payload).into_owned();
    // The host parses the payloads of its own requests, and its lists can be long.
    let (bytes, lane) = match system_capability(&kind) {
        Some(Permission::Capability(name)) if name.ends_with(".read") => {
            (json::weight(&payload), Lane::Alone)
        }
        Some(_) => (json::weight(&payload), Lane::Free),
        None => (payload.len() as u64, Lane::Free),
    };
    let operation = Operation { id, bytes: kind.len() as u64 + bytes, lane };
    natives.start(operation, |budget| async move {
        let json = bus.request(&Caller::Plugin { access, budget }, &kind, &payload).await?;
        Ok(Output { json, bytes: None })
    })
}
