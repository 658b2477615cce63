//! Whether a plugin may reach a host.

use url::Url;

use super::address::is_private_host;
use crate::error::{Code, Error, Result, error};
use crate::package::{Manifest, host_pattern};
use crate::registry::capabilities::{NETWORK_FETCH, is_revoked};
use crate::registry::grants::{Grant, GrantState, HOST_PREFIX, nearest_decision};
use crate::services::{Access, Budget};

const REFUSED: &str = "the user has refused it";

#[derive(Debug, Eq, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    Ask,
    Refuse(String),
}

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// A name such as `*` or `*.example.com` is none: it would turn one yes into a grant for many hosts.
pub(crate) fn web_host(url: &Url) -> Option<String> {
    host_pattern::host_of(url)
        .filter(|host| is_web(url) && !host.contains('*'))
        .filter(|host| host_pattern::normalise(host).as_ref() == Some(host))
}

/// The most specific of the user's decisions holds, so one subdomain can be taken out of a grant.
pub(crate) fn judge(manifest: &Manifest, grants: &[Grant], host: &str) -> Verdict {
    if is_revoked(grants, NETWORK_FETCH) {
        return Verdict::Refuse(format!("the user has revoked {NETWORK_FETCH}"));
    }
    judge_among(manifest.allowed_hosts.as_deref(), grants, host)
}

/// `declared` is what was asked for at the outset. Without it, a new host is put to the user.
pub(super) fn judge_among(declared: Option<&[String]>, grants: &[Grant], host: &str) -> Verdict {
    let is_private = is_private_host(host);
    let nearest =
        nearest_decision(grants, host).filter(|(pattern, _)| !is_private || *pattern == host);
    let why = match (nearest, declared) {
        (_, Some([])) => "its allowedHosts is empty, which means no network".into(),
        (Some((_, GrantState::Granted)), _) => return Verdict::Allow,
        (Some(_), _) => REFUSED.into(),
        (None, None) => return Verdict::Ask,
        (None, Some(_)) if is_private => {
            format!("a private address needs the grant {HOST_PREFIX}{host}")
        }
        (None, Some(_)) => {
            let granted: Vec<_> = grants
                .iter()
                .filter(|grant| grant.state == GrantState::Granted)
                .filter_map(|grant| grant.name.strip_prefix(HOST_PREFIX))
                .collect();
            format!("the allowed hosts are [{}]", granted.join(", "))
        }
    };
    Verdict::Refuse(why)
}

pub(super) fn not_allowed(host: &str, why: &str) -> Error {
    error!(HostNotAllowed, "Host not allowed: {host} ({why})")
}

impl Access {
    /// Checks a URL against the grants as they are now, and asks the user where that is due.
    pub(crate) fn check_destination(&self, url: &Url, budget: &Budget) -> Result<()> {
        let host = web_host(url)
            .ok_or_else(|| error!(InvalidInput, "the URL must be http or https, with a host"))?;
        if self.is_on_trial() {
            return Err(error!(
                NotAvailable,
                "the network is not available while a plugin is being installed"
            ));
        }
        let why = match judge(&self.manifest, &self.registry().grants(self.id())?, &host) {
            Verdict::Allow => return Ok(()),
            Verdict::Refuse(why) => why,
            Verdict::Ask => match self.ask(&format!("{HOST_PREFIX}{host}"), budget)? {
                GrantState::Granted => return Ok(()),
                GrantState::Denied => REFUSED.into(),
                GrantState::Pending => format!("the user has yet to grant {HOST_PREFIX}{host}"),
            },
        };
        self.audit_denial(&format!("{HOST_PREFIX}{host}"), Code::HostNotAllowed);
        Err(not_allowed(&host, &why))
    }
}
