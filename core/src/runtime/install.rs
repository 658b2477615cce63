//! Trying a version's code, and making it the installed one.

use std::sync::Arc;
use std::time::Duration;

use super::{Carpel, InstallAction, Offer, PackageInfo, PluginInfo, Runtime};
use crate::error::{Code, Error, ErrorKind, Result, error};
use crate::hosts::CallbackContext;
use crate::package::{PageSpec, SLOT_SUFFIX};
use crate::registry::{PackageFiles, Registrations, SET_ASIDE, Switch, Version, shadowed};
use crate::sandbox::{Job, JobOutcome, Spec, Suspect, Worker};
use crate::services::{Access, BudgetOptions, Services};

/// How to install a package.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct InstallOptions {
    /// The user has agreed to a lower version.
    pub allow_downgrade: bool,
}

impl Carpel {
    /// Installs a package and grants what its preview showed. Call it after the user's yes.
    ///
    /// The code is first loaded on trial. If that fails, nothing changes. Otherwise running calls
    /// finish and the new version takes over, with the old one's settings and data.
    pub async fn install(&self, offer: &Offer, options: InstallOptions) -> Result<PluginInfo> {
        let preview = &offer.preview;
        if preview.action == InstallAction::Downgrade && !options.allow_downgrade {
            let PackageInfo { id, version, .. } = &preview.package;
            let installed = preview.installed_version.as_deref().unwrap_or_default();
            return Err(error!(
                Downgrade,
                "{id}: {version} is older than the installed {installed}, and a downgrade must be allowed explicitly"
            ));
        }
        self.0.install(offer, false).await
    }

    /// Installs a plugin that the app bundles. Call it at every start: it does nothing when these
    /// bytes are installed, or when the user has put another package in their place.
    ///
    /// A built-in plugin can be disabled but not removed.
    pub async fn install_built_in(&self, offer: &Offer) -> Result<PluginInfo> {
        let (id, digest) = (offer.package.manifest.id.clone(), offer.package.index.digest());
        let (pool, trial) = (Arc::clone(&self.0.pool), Suspect::of(&id, &digest, true));
        let settled = self.0.services.blocking(move |services| {
            if pool.crashes.is_guilty(trial) {
                return Err(error!(
                    LoadFailed,
                    "{id}: this version is not tried again, since {SET_ASIDE}"
                ));
            }
            let Some(plugin) = services.registry.find(&id)? else {
                return Ok(None);
            };
            let is_settled = if plugin.version.digest == digest {
                let files = services.packages.files(&digest)?;
                plugin.version.built_in && files.index.verify_all(&files.folder).is_ok()
            } else {
                !plugin.version.built_in
            };
            is_settled.then(|| PluginInfo::of(services, plugin)).transpose()
        });
        match settled.await? {
            Some(info) => Ok(info),
            None => self.0.install(offer, true).await,
        }
    }
}

/// Ends a trial's engine, also when the install is cancelled.
struct TrialEngine(Arc<Worker>);

impl Drop for TrialEngine {
    fn drop(&mut self) {
        self.0.stop(&error!(Cancelled, "the trial is over"));
    }
}

impl Runtime {
    pub(crate) async fn install(&self, offer: &Offer, built_in: bool) -> Result<PluginInfo> {
        let info = self.put_in_place(offer, built_in).await?;
        if info.waiting_version.is_some() {
            return Ok(info);
        }
        let PackageInfo { id, digest, .. } = &offer.preview.package;
        let is_update = offer.replaces.as_ref().is_some_and(|old| old != digest);
        // A lifecycle that needs the network or the bus shows only now whether it starts.
        let started = match self.start(id).await {
            Err(failure) if is_update && is_failed_start(&failure) => {
                self.roll_back(id).await.and(Err(failure))
            }
            _ => self.info(id.clone()).await,
        };
        started.map_err(|cause| installing(offer, cause))
    }

    /// Installs, but runs the code only on trial.
    pub(crate) async fn put_in_place(&self, offer: &Offer, built_in: bool) -> Result<PluginInfo> {
        let package = Arc::clone(&offer.package);
        let version = Version {
            digest: offer.preview.package.digest.clone(),
            manifest: package.manifest.clone(),
            warnings: package.warnings.clone(),
            built_in,
        };
        let install = async {
            let staged =
                self.services.blocking(move |services| services.packages.stage(&package)).await?;
            let files = staged.files.clone();
            let switch = Switch {
                version,
                staged: Some(staged),
                replaces: offer.replaces.clone(),
                at_ms: self.scheduler.now_ms(),
                registrations: Registrations::default(),
            };
            self.info(self.try_and_switch(switch, files).await?).await
        };
        install.await.map_err(|cause| installing(offer, cause))
    }

    pub(super) async fn roll_back(&self, id: &str) -> Result<PluginInfo> {
        let (id, at_ms) = (id.to_owned(), self.scheduler.now_ms());
        let (switch, files) = self
            .services
            .blocking(move |Services { registry, packages, .. }| {
                let replaces = Some(registry.get(&id)?.version.digest);
                let version = registry.previous(&id)?;
                let files = packages.files(&version.digest)?;
                files.index.verify_all(&files.folder)?;
                let registrations = Registrations::default();
                Ok((Switch { version, staged: None, replaces, at_ms, registrations }, files))
            })
            .await?;
        let id = self.try_and_switch(switch, files).await?;
        _ = self.start(&id).await;
        self.info(id).await
    }

    /// Loads a program of modules after something has changed, since only running it shows what
    /// it now registers. A failure is logged, and the next use tries again.
    pub(super) async fn start(&self, id: &str) -> Result<()> {
        let owned = id.to_owned();
        let plugin = self.services.blocking(move |services| services.registry.get(&owned)).await?;
        if !plugin.enabled || plugin.is_withheld || !plugin.manifest().traits.registers_by_running {
            return Ok(());
        }
        let loaded = self.load(id).await;
        if let Err(failure) = &loaded {
            self.dispatcher.log_failure(id, failure).await;
        }
        loaded.map(drop)
    }

    /// Loads all of a plugin's code. Gives its missing and its undeclared exports, as JSON.
    pub(crate) async fn load(&self, id: &str) -> Result<String> {
        let options = BudgetOptions::awaited(self.services.limits.load_timeout, "load");
        self.dispatcher.dispatch(id, Job::Load, |_| options.clone()).await
    }

    /// After a change to a slot, stops or starts the installed copy. Other ids do nothing.
    pub(crate) async fn follow_slot(&self, id: &str) -> Result<()> {
        let Some(id) = id.strip_suffix(SLOT_SUFFIX) else {
            return Ok(());
        };
        let (pool, owned) = (Arc::clone(&self.pool), id.to_owned());
        let stop = move |Services { registry, .. }: &Services| {
            if registry.find(&owned)?.is_some_and(|it| it.is_shadowed) {
                pool.stop(&owned, &shadowed());
            }
            Ok(())
        };
        self.services.blocking(stop).await?;
        _ = Box::pin(self.start(id)).await;
        Ok(())
    }

    async fn info(&self, id: String) -> Result<PluginInfo> {
        let info = move |services: &Services| PluginInfo::of(services, services.registry.get(&id)?);
        self.services.blocking(info).await
    }

    /// Loads a version on trial, and then makes it the installed one. Gives the plugin's id.
    async fn try_and_switch(&self, mut switch: Switch, files: PackageFiles) -> Result<String> {
        let id = switch.version.manifest.id.clone();
        CallbackContext::current().refuse_reentry(self.services.runtime_id, &id)?;
        let manifest = switch.version.manifest.clone();
        let trial = TrialEngine(self.pool.wake(Spec {
            access: Arc::new(Access::new(Arc::clone(&self.services), manifest, files, true)),
            digest: switch.version.digest.clone(),
            revision: None,
            tool_timeout: None,
        })?);
        let tried = self.try_load(&trial, &switch.version).await;
        let registered = trial.0.registrations.lock().take();
        let bytecode = trial.0.bytecode.lock().take();
        drop(trial);
        let warnings = match tried {
            Ok(warnings) => warnings,
            // The plugin's files have loaded, and its lifecycle gets a real start after the switch.
            Err(failure) if registered.is_some() && needs_others(&failure) => Vec::new(),
            Err(failure) if is_inconclusive(&failure, &switch) => {
                vec![format!("The script could not be tried in full: {failure}")]
            }
            Err(failure) => return Err(failure),
        };
        switch.registrations = registered.unwrap_or_default();
        let problems = switch.registrations.problems.iter().cloned();
        switch.version.warnings.extend(problems.chain(warnings));

        let alone = self.dispatcher.gates.of(&id).write_owned().await;
        let pool = Arc::clone(&self.pool);
        let switch = move |services: &Services| {
            if services.registry.switch(&switch)? {
                pool.retire(&id);
            }
            if let Some(code) = bytecode {
                services.packages.keep_bytecode(&switch.version.digest, &code);
            }
            drop(alone);
            Ok(id)
        };
        self.services.blocking(switch).await
    }

    /// Loads the code with no network, and discards what it writes. Gives warnings.
    async fn try_load(&self, trial: &TrialEngine, version: &Version) -> Result<Vec<String>> {
        let options = BudgetOptions::awaited(self.services.limits.load_timeout, "load");
        let JobOutcome::Done(mismatches) = trial.0.run(Job::Load, options, Duration::ZERO).await
        else {
            return Err(crate::store::closed());
        };
        let [missing, mut undeclared]: [Vec<String>; 2] =
            serde_json::from_str(&mismatches?).unwrap_or_default();
        // A WebView page can call any export.
        undeclared.retain(|_| !matches!(version.manifest.page, Some(PageSpec::WebView { .. })));
        let missing = missing
            .iter()
            .map(|name| format!("The manifest names {name:?}, which the script does not export"));
        let undeclared = undeclared.iter().map(|name| {
            let name: String = name.chars().take(64).collect();
            format!("The script exports {name:?}, which is no tool or hook")
        });
        Ok(missing.chain(undeclared).collect())
    }
}

fn installing(offer: &Offer, cause: Error) -> Error {
    let PackageInfo { id, version, .. } = &offer.preview.package;
    cause.during(format_args!("{id}: installing {version}"))
}

/// A start that only waits for a grant, or for the secret store, is no reason to go back.
fn is_failed_start(failure: &Error) -> bool {
    use Code::{NetworkError, NoHandler, NotDeclared};
    failure.kind() == ErrorKind::PluginFailed
        || matches!(failure.code, NetworkError | NoHandler | NotDeclared)
}

fn needs_others(failure: &Error) -> bool {
    matches!(failure.code, Code::NotAvailable | Code::NoHandler)
}

/// Whether sound code can fail its trial in this way: by using the network as it loads, or by
/// insisting on a setting that nobody can save before the first install.
fn is_inconclusive(failure: &Error, switch: &Switch) -> bool {
    let fields = &switch.version.manifest.config;
    let lacks_settings = switch.replaces.is_none()
        && fields.iter().any(|field| field.required && field.default.is_none());

    match failure.code {
        Code::NotAvailable => true,
        Code::LoadFailed => lacks_settings && !failure.is_coding_mistake(),
        _ => false,
    }
}
