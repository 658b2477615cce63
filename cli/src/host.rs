//! Opens the runtime that a command works on, and closes it afterwards.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use carpel::{
    Carpel, Conversation, HostResult, ModelEndpoint, ModelResolver, Options, Plugin, async_trait,
};
use tempfile::TempDir;

use crate::arguments::Setup;
use crate::commands::assistant::unused_id;
use crate::failure::{Failure, Result};
use crate::interrupt;
use crate::terminal::{self, Terminal};

/// How long the user is left waiting without a word.
const PATIENCE: Duration = Duration::from_millis(300);

pub(crate) struct Host {
    pub setup: Setup,
    opened: Vec<Carpel>,
    scratch: Vec<TempDir>,
    passing_conversation: Option<Conversation>,
    delivering: Option<Carpel>,
    /// Runs however the command ends, while the stores are still open.
    pub at_exit: Option<Pin<Box<dyn Future<Output = ()>>>>,
}

impl Host {
    pub(crate) fn new(setup: Setup) -> Self {
        Self {
            setup,
            opened: Vec::new(),
            scratch: Vec::new(),
            passing_conversation: None,
            delivering: None,
            at_exit: None,
        }
    }

    /// What suits a command that exits soon: nothing runs unless it asks.
    pub(crate) fn options(&self) -> Result<Options> {
        let setup = &self.setup;
        let endpoint = |model: &str, url: &Option<String>, key_variable| {
            let key = std::env::var(key_variable).unwrap_or_default();
            url.as_ref().map(|url| ModelEndpoint::new(model, url, key))
        };
        let mut options = Options::default();
        options.manual_delivery = true;
        options.proxy = setup.proxy.clone();
        if let Some(file) = &setup.ca_file {
            let pem = std::fs::read_to_string(file)
                .map_err(|cause| Failure::invalid(format_args!("{}: {cause}", file.display())))?;
            options.extra_roots_pem = Some(pem);
        }
        options.chat_endpoint = endpoint(&setup.model, &setup.model_url, "CARPEL_MODEL_KEY");
        options.embedding_endpoint = endpoint(
            &setup.embedding_model,
            &setup.embedding_url,
            "CARPEL_EMBEDDING_KEY",
        );
        options.hosts.models = (options.chat_endpoint.clone()).map(|e| Arc::new(Models(e)) as _);
        if terminal::is_attended() {
            options.hosts.grant_approver = Some(Arc::new(Terminal));
            options.hosts.tool_approver = Some(Arc::new(Terminal));
        }
        Ok(options)
    }

    pub(crate) async fn open(&mut self) -> Result<Carpel> {
        self.open_with(self.options()?).await
    }

    pub(crate) async fn plugin(&mut self, id: &str) -> Result<Plugin> {
        Ok(self.open().await?.plugin(id))
    }

    pub(crate) async fn open_with(&mut self, options: Options) -> Result<Carpel> {
        let default = || Some(dirs::data_dir()?.join("carpel"));
        let home = self.setup.home.clone().or_else(default);
        let home = home.ok_or_else(|| Failure::invalid("there is no data folder; give --home"))?;
        let carpel = self.open_in(home, options).await?;
        if let Some(root) = &self.setup.dev_root {
            carpel.development(root).set_model_tools(true);
        }
        Ok(carpel)
    }

    /// A store that is deleted when the command ends.
    pub(crate) async fn open_throw_away(&mut self, options: Options) -> Result<Carpel> {
        let scratch = TempDir::new()?;
        let folder = scratch.path().to_owned();
        self.scratch.push(scratch);
        self.open_in(folder, options).await
    }

    async fn open_in(&mut self, folder: PathBuf, options: Options) -> Result<Carpel> {
        let carpel = Carpel::open(folder, options).await?;
        carpel
            .bus()
            .set_assistant(Some(carpel::ChatOptions::default()));
        self.opened.push(carpel.clone());
        for ability in &self.setup.ability {
            ability.add_to(&carpel)?;
        }
        for (folders, read_only) in [
            (&self.setup.writable_folder, false),
            (&self.setup.read_only_folder, true),
        ] {
            for (name, path) in folders {
                carpel.mount_folder(name, path, read_only).await?;
            }
        }
        Ok(carpel)
    }

    /// Without an id, a new one that is deleted however the command ends, an interrupt included.
    pub(crate) fn conversation(&mut self, carpel: &Carpel, id: Option<&str>) -> Conversation {
        match id {
            Some(id) => carpel.conversation(id),
            None => (self
                .passing_conversation
                .insert(carpel.conversation(unused_id())))
            .clone(),
        }
    }

    /// Deleting a conversation withdraws its waiting events, so a chat's go out first.
    pub(crate) fn deliver_at_exit(&mut self, carpel: &Carpel) {
        self.delivering = Some(carpel.clone());
    }

    pub(crate) async fn close(self) {
        if let Some(work) = self.at_exit {
            work.await;
        }
        if let Some(conversation) = &self.passing_conversation {
            if let Some(carpel) = &self.delivering {
                wait_for_hooks(carpel).await;
            }
            if let Err(cause) = conversation.delete().await {
                log::warn!("The conversation {} was left: {cause}", conversation.id());
            }
        }
        for carpel in &self.opened {
            if let Err(cause) = carpel.close().await {
                log::warn!("The store was not closed: {cause}");
            }
        }
    }
}

async fn wait_for_hooks(carpel: &Carpel) {
    let explain = async {
        tokio::time::sleep(PATIENCE).await;
        terminal::say("Waiting for the plugins' hooks; interrupt again to leave now");
        std::future::pending().await
    };
    tokio::select! {
        _ = carpel.deliver_events() => {}
        () = interrupt::next() => {}
        () = explain => {}
    }
}

/// A `model` setting holds the name of a model at the chat endpoint.
struct Models(ModelEndpoint);

#[async_trait]
impl ModelResolver for Models {
    async fn resolve(&self, reference: String) -> HostResult<Option<ModelEndpoint>> {
        let mut endpoint = self.0.clone();
        endpoint.model_id = reference;
        Ok(Some(endpoint))
    }
}
