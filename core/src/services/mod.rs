//! What a plugin may use: network, data, settings, logs and the app's devices.

pub(crate) mod abilities;
pub(crate) mod app_tools;
pub(crate) mod audit;
mod budget;
mod capabilities;
mod consent;
pub(crate) mod data;
pub(crate) mod development;
#[cfg(feature = "hana")]
pub(crate) mod disk;
mod file_quota;
pub(crate) mod files;
pub(crate) mod folders;
pub(crate) mod logs;
pub(crate) mod memory;
pub(crate) mod music;
pub(crate) mod network;
mod pictures;
mod progress;
mod redactor;
#[cfg(feature = "hana")]
mod resources;
pub(crate) mod scoped_settings;
pub(crate) mod settings;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use crate::error::Result;
use crate::executor;
use crate::hosts::{Blocked, Hosts};
use crate::limits::Limits;
use crate::package::Manifest;
use crate::registry::{Files, Registry};

pub(crate) use budget::{Budget, Clock, Terms};
pub(crate) use progress::RunningCall;
pub(crate) use redactor::Redactor;

/// What all the plugins of one runtime share.
pub(crate) struct Services {
    /// Tells apart the runtimes of one process.
    pub runtime_id: u64,
    pub registry: Registry,
    pub limits: Limits,
    pub hosts: Hosts,
    pub network: network::Setup,
    pub development: Mutex<Option<Arc<dyn development::DevelopmentTools>>>,
    pub app_tools: app_tools::AppTools,
    pub unwritten_audit: audit::Unwritten,
    pub memory: memory::Bank,
    pub file_tallies: file_quota::Tallies,
    pub folders: folders::Folders,
    pub abilities: abilities::Abilities,
}

impl Services {
    /// Runs work that blocks on the disk, off the caller's thread.
    pub(crate) fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> executor::Blocking<T> {
        let services = Arc::clone(self);
        executor::blocking(move || work(&services))
    }
}

/// The services as one engine of one plugin has them. Its methods block, and
/// the plugin never names itself in a request.
pub(crate) struct Access {
    pub services: Arc<Services>,
    pub manifest: Manifest,
    pub files: Files,
    /// Tells apart the engines that a plugin has had.
    pub engine_id: i64,
    /// Present while code is loaded on trial, which must leave no trace.
    trial: Option<Mutex<data::Overlay>>,
    memory_trial: Option<Mutex<memory::Overlay>>,
    /// Learns of secrets as the settings are read.
    redactor: RwLock<Redactor>,
    /// What the app's secret store gave, by key.
    revealed: Mutex<HashMap<String, Option<serde_json::Value>>>,
    /// Held during a prompt, so that requests made side by side ask one question at a time.
    prompting: Mutex<()>,
    client: network::Client,
    #[cfg(feature = "hana")]
    disk: disk::Disk,
}

impl Access {
    pub(crate) fn new(services: Arc<Services>, manifest: Manifest, files: Files) -> Self {
        Self {
            client: network::Client::new(&services),
            services,
            manifest,
            files,
            engine_id: fastrand::i64(1..),
            trial: None,
            memory_trial: None,
            redactor: RwLock::default(),
            revealed: Mutex::default(),
            prompting: Mutex::default(),
            #[cfg(feature = "hana")]
            disk: disk::Disk::new(),
        }
    }

    /// For a look at a plugin's files, without an engine. Blocks on the disk.
    pub(crate) fn of_installed(services: Arc<Services>, id: &str) -> Result<Self> {
        let version = services.registry.get(id)?.version;
        let files = services.registry.files(&version.digest)?;
        Ok(Self::new(services, version.manifest, files))
    }

    pub(crate) fn on_trial(mut self) -> Self {
        self.trial = Some(Mutex::default());
        self.memory_trial = Some(Mutex::default());
        self
    }

    pub(crate) fn is_on_trial(&self) -> bool {
        self.trial.is_some()
    }

    pub(crate) fn id(&self) -> &str {
        &self.manifest.id
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.services.limits
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.services.registry
    }

    /// Refuses early what the heap could never hold, before it is built outside the heap.
    #[cfg(feature = "hana")]
    pub(crate) fn require_fits_heap(&self, bytes: u64, what: &str) -> Result<()> {
        if bytes <= self.limits().heap_bytes {
            return Ok(());
        }
        let limit = crate::limits::size(self.limits().heap_bytes);
        Err(crate::error::error!(
            LimitExceeded,
            "{what} would be larger than the heap limit of {limit}"
        ))
    }

    /// Masks this plugin's secrets.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.redactor.read().apply(text)
    }

    /// Blocks the plugin's thread on the app or the network, until the budget is over at the
    /// latest. `None` if `limit` passed first.
    fn wait_within<T>(
        &self,
        budget: &Budget,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Result<Option<T>> {
        self.wait(budget, executor::within(limit, work))
    }

    /// Blocks the plugin's thread on the app, until the budget is over at the latest.
    fn wait<T>(&self, budget: &Budget, work: impl Future<Output = Result<T>>) -> Result<T> {
        let blocked =
            Arc::new(Blocked { runtime: self.services.runtime_id, plugin: self.id().to_owned() });
        let work = budget.terms.origin.with(&blocked).scope(work);
        executor::handle()?.block_on(async {
            tokio::select! {
                biased;
                reason = budget.over() => Err(reason),
                result = work => result,
            }
        })
    }
}
