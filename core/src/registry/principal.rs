//! The one check of whether a plugin, its page or an MCP server may do something.

use super::GrantState::{self, Denied, Granted, Pending};
use super::capabilities::covers;
use super::{Grant, Permission};
use crate::address::is_private_host;
use crate::error::{Error, error};
use crate::package::{CapabilityUse, Manifest, host_pattern};

/// The capabilities that come along with full access.
const WITH_FULL_ACCESS: [&str; 3] = ["bus", "usage.read", "task"];

/// Whose grants count.
#[derive(Clone, Copy)]
pub(crate) enum Principal<'a> {
    /// A plugin's code or its page, with the manifest of the version that is running.
    Plugin(&'a Manifest),
    /// A plugin by its id alone, where its manifest has no say, as when it is sent an event.
    PluginId(&'a str),
    Server(&'a str),
}

#[derive(Debug, Eq, PartialEq)]
pub(crate) enum Verdict {
    Allow,
    /// The user has not decided, and may be asked.
    Ask,
    Refuse(Error),
}

impl<'a> Principal<'a> {
    pub(crate) fn id(self) -> &'a str {
        match self {
            Self::Plugin(manifest) => &manifest.id,
            Self::PluginId(id) | Self::Server(id) => id,
        }
    }

    pub(crate) fn check(self, held: &[Grant], permission: Permission<'_>) -> Verdict {
        let is_capability = matches!(permission, Permission::Capability(_) | Permission::ModelKey);
        // No manifest lists the bus, which is always there on a desktop.
        let must_be_listed = is_capability
            && permission != Permission::BUS
            && matches!(self, Self::Plugin(it) if it.traits.capabilities == CapabilityUse::Listed);
        Verdict::Refuse(match (permission, decision(held, permission)) {
            (Permission::Host(host), _) => return self.check_host(held, host),
            (Permission::Script(host), Some(Granted))
                if !self.is_online(held) || is_refused(held, Permission::Host(host)) =>
            {
                refusal(Permission::Host(host), Denied)
            }
            (_, Some(Granted)) => return Verdict::Allow,
            _ if permission.is_only_by_manifest() => {
                error!(NotGranted, "this needs the permission {permission}")
            }
            (_, Some(_)) if is_capability => {
                error!(NotGranted, "this needs the capability {permission}, which is denied")
            }
            (_, Some(state)) => refusal(permission, state),
            (_, None) if must_be_listed => error!(
                NotDeclared,
                "this needs the capability {permission}, which the manifest does not list"
            ),
            (_, None) => return Verdict::Ask,
        })
    }

    /// Whether the check allows the permission with nobody asked.
    pub(crate) fn has(self, held: &[Grant], permission: Permission<'_>) -> bool {
        self.check(held, permission) == Verdict::Allow
    }

    /// Whether the principal can reach any host at all.
    pub(crate) fn is_online(self, held: &[Grant]) -> bool {
        !matches!(self, Self::Plugin(it) if it.is_offline())
            && !is_refused(held, Permission::NETWORK_FETCH)
    }

    fn check_host(self, held: &[Grant], host: &str) -> Verdict {
        let (permission, is_private) = (Permission::Host(host), is_private_host(host));
        let nearest =
            nearest_host(held, host).filter(|(pattern, _)| !is_private || *pattern == host);
        let why = match (self, nearest) {
            _ if is_refused(held, Permission::NETWORK_FETCH) => {
                format!("the user has revoked {}", Permission::NETWORK_FETCH)
            }
            (Self::Plugin(it), _) if it.is_offline() => {
                "its allowedHosts is empty, which means no network".into()
            }
            (_, Some((_, Granted))) => return Verdict::Allow,
            (_, Some((_, state))) => return Verdict::Refuse(refusal(permission, state)),
            (Self::Plugin(it), None) if it.allowed_hosts.is_none() => return Verdict::Ask,
            _ if is_private => format!("a private address needs the grant {permission}"),
            _ => format!(
                "the allowed hosts are [{}]",
                Vec::from_iter(hosts(held, Granted)).join(", ")
            ),
        };
        Verdict::Refuse(host_not_allowed(host, &why))
    }
}

/// The error for a permission that the user has denied, or has left pending.
pub(crate) fn refusal(permission: Permission<'_>, state: GrantState) -> Error {
    match (permission, state) {
        (Permission::Host(host), Pending) => {
            host_not_allowed(host, &format!("the user has yet to grant {permission}"))
        }
        (Permission::Host(host), _) => host_not_allowed(host, "the user has refused it"),
        _ => error!(NotGranted, "this needs the grant {permission}, which is {}", state.as_str()),
    }
}

pub(crate) fn host_not_allowed(host: &str, why: &str) -> Error {
    error!(HostNotAllowed, "Host not allowed: {host} ({why})")
}

/// Whether the user has said no, which outlasts upgrades. Not having said yes is not enough.
pub(crate) fn is_refused(held: &[Grant], permission: Permission<'_>) -> bool {
    decision(held, permission) == Some(Denied)
}

/// The patterns of the hosts that are in this state.
pub(crate) fn hosts(held: &[Grant], state: GrantState) -> impl Iterator<Item = &str> {
    held.iter().filter_map(move |grant| match Permission::parse(&grant.name) {
        Permission::Host(pattern) if grant.state == state => Some(pattern),
        _ => None,
    })
}

/// The user's most specific decision, so that one part can be taken out of a broad grant.
fn decision(held: &[Grant], permission: Permission<'_>) -> Option<GrantState> {
    let mut decided = held.iter().filter(|grant| grant.state != Pending);
    let nearest = match permission {
        Permission::Host(host) => return nearest_host(held, host).map(|(_, state)| state),
        Permission::Capability(name) => {
            let covering = decided.filter(|grant| covers(&grant.name, name));
            let nearest = covering.max_by_key(|grant| grant.name.len());
            if nearest.is_none() && WITH_FULL_ACCESS.iter().any(|it| covers(it, name)) {
                return decision(held, Permission::FullAccess);
            }
            nearest
        }
        _ => decided.find(|grant| Permission::parse(&grant.name) == permission),
    };
    nearest.map(|grant| grant.state)
}

fn nearest_host<'a>(held: &'a [Grant], host: &str) -> Option<(&'a str, GrantState)> {
    let decided = [Granted, Denied]
        .into_iter()
        .flat_map(|state| hosts(held, state).map(move |it| (it, state)));
    decided
        .filter(|(pattern, _)| host_pattern::covers(pattern, host))
        .max_by_key(|(pattern, _)| pattern.trim_start_matches('*').len())
}
