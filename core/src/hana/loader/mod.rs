//! Programs of ES modules. Their host side is JavaScript too, under js/modules.

pub(crate) mod built_in;
mod bytes;
mod crypto;
mod disk;
pub(crate) mod imports;
mod natives;
mod outside;
mod registering;
pub(crate) mod resolve;
mod web;
mod zlib;

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::{Arc, Weak};

use rquickjs::{Context, Object, Persistent};
use serde_json::json;

use super::disk::Disk;
use super::settings::OwnSettings;
use crate::bus::Router;
use crate::error::Result;
use crate::package::Modules;
use crate::sandbox::engine::ModuleLoader;
use crate::sandbox::natives::Natives;
use crate::sandbox::operations::{Operation, Output};
use crate::services::{Access, Budget};
use crate::store::closed;

/// Sets engines up for modules. Its bus is weak, since the bus holds the pool, which holds this.
pub(super) struct Loader(pub Weak<Router>);

/// An engine's natives, with what only a program of modules has.
struct ModuleNatives {
    common: Rc<Natives>,
    bus: Weak<Router>,
    disk: Arc<Disk>,
    settings: OwnSettings,
    /// The size of the sources in hand. Compiling a module loads those that it imports.
    compiling: Cell<u64>,
}

impl Deref for ModuleNatives {
    type Target = Natives;

    fn deref(&self) -> &Natives {
        &self.common
    }
}

impl ModuleNatives {
    /// Starts work off this thread. Its end settles the promise that has the operation's id.
    fn start<F>(&self, operation: Operation, work: impl FnOnce(Arc<Budget>) -> F) -> Result<()>
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        let (owner, turn) = (self.timers.borrow().owner, self.watchdog.budget()?);
        self.operations.borrow_mut().start(&self.worker, (owner, &turn), operation, work)
    }

    fn bus(&self) -> Result<Arc<Router>> {
        self.bus.upgrade().ok_or_else(closed)
    }
}

impl ModuleLoader for Loader {
    fn install(
        &self,
        context: &Context,
        common: &Rc<Natives>,
        driver: Persistent<Object<'static>>,
        modules: &Modules,
    ) -> Result<String> {
        let natives = Rc::new(ModuleNatives {
            common: Rc::clone(common),
            bus: self.0.clone(),
            disk: Arc::new(Disk::new(common.access())),
            settings: OwnSettings::default(),
            compiling: Cell::new(0),
        });
        imports::install(context, &natives, driver)?;
        setup(common.access(), modules)
    }
}

/// What js/modules/plugin.js starts from.
fn setup(access: &Access, modules: &Modules) -> Result<String> {
    let installed = access.services.registry.find(access.id())?;
    let installed = installed.filter(|_| !access.is_on_trial);
    let is_built_in = installed.as_ref().is_some_and(|p| p.version.built_in);
    let setup = json!({
        "pluginId": access.id(),
        "source": match access.manifest.slot {
            Some(_) => "dev",
            None if is_built_in => "builtin",
            None => "community",
        },
        "modules": modules,
        "hasFullAccess": access.manifest.traits.full_access,
        "isOnTrial": access.is_on_trial,
        "wasActivated": installed.is_some_and(|plugin| plugin.registrations.is_activated),
        "loadTimeoutMs": access.limits().load_timeout.as_secs_f64() * 1000.0,
    });
    Ok(setup.to_string())
}
