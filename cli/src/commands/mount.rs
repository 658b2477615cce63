//! `mount` and `reload`.

use std::path::PathBuf;

use carpel::{Carpel, PluginInfo};

use crate::failure::Result;
use crate::output::Output;

#[derive(clap::Args)]
pub(crate) struct Mount {
    id: String,
    /// Hold new code back until the store is next opened, or stop doing so
    #[arg(long, value_name = "true|false")]
    cold: Option<bool>,
    /// Keep it for the conversations that attach it, or stop doing so
    #[arg(long, value_name = "true|false")]
    pooled: Option<bool>,
}

impl Mount {
    pub(super) async fn run(self, carpel: &Carpel) -> Result<Output> {
        let plugin = carpel.plugin(self.id);
        if let Some(is_cold) = self.cold {
            plugin.set_cold(is_cold).await?;
        }
        if let Some(is_pooled) = self.pooled {
            plugin.set_pooled(is_pooled).await?;
        }
        let info = plugin.info().await?;
        Output::new(&info, format!("cold: {}\npooled: {}", info.is_cold, info.is_pooled))
    }
}

pub(super) async fn reload(carpel: &Carpel, folder: PathBuf) -> Result<Output> {
    let id = carpel.inspect(&folder).await?.preview().package.id.clone();
    changed("Reloaded", &carpel.plugin(id).reload(folder).await?)
}

/// Says what a change of code came to.
pub(super) fn changed(verb: &str, info: &PluginInfo) -> Result<Output> {
    let (id, current) = (&info.package.id, &info.package.version);
    let text = match &info.waiting_version {
        Some(version) => format!("{id} is cold, so {version} waits until the store is next opened"),
        None => format!("{verb} {id} {current}"),
    };
    Output::new(info, text)
}
