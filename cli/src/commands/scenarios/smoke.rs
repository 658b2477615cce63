//! `dev.scenarios`. They have no canned replies, so they get the real network, under their grants.

use carpel::{InstallOptions, Offer, Scenario};

use crate::arguments::assignment;
use crate::commands::stored::save_settings;
use crate::failure::{Failure, Result};
use crate::host::Host;
use crate::output::one_line;

#[derive(clap::Args)]
#[command(next_help_heading = "For dev.scenarios")]
pub(super) struct Smoke {
    /// Also run those that change something outside the plugin
    #[arg(long)]
    allow_destructive: bool,
    /// A setting to start with
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    config: Vec<(String, String)>,
    /// A grant to start with, beyond the manifest's
    #[arg(long)]
    grant: Vec<String>,
}

impl Smoke {
    pub(super) fn admits(&self, scenario: &Scenario) -> bool {
        let is_admitted = self.allow_destructive || !scenario.destructive;
        if !is_admitted {
            let id = one_line(&scenario.id);
            log::warn!("{id} is destructive, and runs only with --allow-destructive");
        }
        is_admitted
    }

    pub(super) async fn run(&self, host: &mut Host, offer: &Offer, id: &str) -> Result<()> {
        let carpel = host.open_throw_away(host.options()?).await?;
        let info = carpel.install(offer, InstallOptions::default()).await?;
        let plugin = carpel.plugin(info.package.id);
        save_settings(&plugin, self.config.clone()).await?;
        for grant in &self.grant {
            plugin.grant(grant).await?;
        }
        let steps = plugin.run_scenario(id, self.allow_destructive).await?.steps;
        carpel.close().await?;
        let number = steps.len();
        let failure = steps.into_iter().find_map(|step| {
            let (kind, why) = (step.kind, step.error?);
            Some(Failure::invalid(format_args!("step {number}, {kind}: {why}")))
        });
        failure.map_or(Ok(()), Err)
    }
}
