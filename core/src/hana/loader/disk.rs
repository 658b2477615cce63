//! The functions behind `node:fs`; js/node/node.d.ts has their types.

use std::io::Write;
use std::rc::Rc;

use rquickjs::convert::List;
use rquickjs::{Ctx, Function, Object};

use super::ModuleNatives;
use super::bytes::Bytes;
use crate::error::{Code, Result};
use crate::hana::disk::{Position, os_error};
use crate::sandbox::natives::{Name, Natives, define};

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<ModuleNatives>) -> rquickjs::Result<()> {
    define! { host, all;
        "diskStat" => |natives, ctx, path: Name| natives.serve(&ctx, |_, _| {
            let facts = natives.disk.stat(&path.0)?;
            Ok(List((facts.is_folder, facts.size as f64, facts.modified_ms)))
        }),
        "diskList" => |natives, ctx, path: Name| natives.serve(&ctx, |_, _| {
            Ok(Vec::from_iter(natives.disk.list(&path.0)?.into_iter().map(List)))
        }),
        "diskRead" => |natives, ctx, path: Name, start: f64, length: f64| natives.serve(&ctx, |_, _| {
            verified(&natives, natives.disk.read(&path.0, start as u64, length as u64)).map(Bytes)
        }),
        "diskReplace" => |natives, ctx, path: Name, bytes: Bytes| natives.serve(&ctx, |_, _| {
            let size = bytes.0.len() as u64;
            natives.disk.replace(&path.0, size, |file| file.write_all(&bytes.0).map_err(os_error))
        }),
        "diskWrite" => |natives, ctx, path: Name, bytes: Bytes, start: Option<f64>| natives.serve(&ctx, |_, _| {
            let position = start.map_or(Position::End, |start| Position::At(start as u64));
            Ok(natives.disk.write(&path.0, &bytes.0, position)? as f64)
        }),
        "diskResize" => |natives, ctx, path: Name, size: f64| {
            natives.serve(&ctx, |_, _| natives.disk.resize(&path.0, size as u64))
        },
        "diskSync" => |natives, ctx, path: Name| natives.serve(&ctx, |_, _| natives.disk.sync(&path.0)),
        "diskSetModified" => |natives, ctx, path: Name, seconds: f64| {
            natives.serve(&ctx, |_, _| natives.disk.set_modified(&path.0, seconds))
        },
        "diskCopy" => |natives, ctx, from: Name, to: Name| {
            natives.serve(&ctx, |_, budget| verified(&natives, natives.disk.copy(&from.0, &to.0, budget)))
        },
        "diskMakeFolder" => |natives, ctx, path: Name| {
            natives.serve(&ctx, |_, _| natives.disk.make_folder(&path.0))
        },
        "diskRemove" => |natives, ctx, path: Name, is_folder: bool| {
            natives.serve(&ctx, |_, _| natives.disk.remove(&path.0, is_folder))
        },
        "diskRename" => |natives, ctx, from: Name, to: Name| {
            natives.serve(&ctx, |_, _| natives.disk.rename(&from.0, &to.0))
        },
    }
    Ok(())
}

/// A file of the package that has changed stops the plugin, as it does when it is imported.
fn verified<T>(natives: &Natives, result: Result<T>) -> Result<T> {
    result.inspect_err(|failure| {
        if failure.code == Code::IntegrityFailed {
            natives.watchdog.condemn(failure.clone());
        }
    })
}
