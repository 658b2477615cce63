//! A page's Content-Security-Policy, from its plugin's grants.

use std::collections::BTreeSet;

use crate::address::is_private_host;
use crate::package::Manifest;
use crate::package::host_pattern::{ANY_HOST, covers};
use crate::registry::grants::{Grant, GrantState};
use crate::registry::{Permission, Principal, principal};

const SCHEMES: [&str; 4] = ["https", "http", "wss", "ws"];

/// Real pages are full of inline scripts and handlers, so those run. `learnt` holds the hosts that
/// the page has tried, for what a policy cannot say in general: "all but", and "no private address".
pub(super) fn content_policy(
    manifest: &Manifest,
    grants: &[Grant],
    learnt: &BTreeSet<String>,
) -> String {
    let principal = Principal::Plugin(manifest);
    let mut sources = BTreeSet::new();
    let granted =
        principal::hosts(grants, GrantState::Granted).filter(|_| principal.is_online(grants));
    for pattern in granted {
        let is_whole =
            !principal::hosts(grants, GrantState::Denied).any(|host| covers(pattern, host));
        if pattern != ANY_HOST {
            sources.extend(sources_of(pattern));
        }
        match pattern {
            _ if !is_whole || is_private_host(pattern) => {}
            // Devices on the local network seldom have a certificate.
            ANY_HOST => sources.extend(["https:".to_owned(), "wss:".to_owned()]),
            _ => sources.extend(sources_of(&format!("*.{pattern}"))),
        }
    }
    let allowed = learnt.iter().filter(|host| principal.has(grants, Permission::Host(host)));
    sources.extend(allowed.flat_map(|host| sources_of(host)));
    // A remote script can use the Bridge, so it needs a yes of its own, for exactly that host.
    let scripts = grants.iter().filter_map(|grant| match Permission::parse(&grant.name) {
        script @ Permission::Script(host) if principal.has(grants, script) => Some(host),
        _ => None,
    });

    let hosts = String::from_iter(sources.iter().map(|source| format!(" {source}")));
    let scripts =
        String::from_iter(scripts.flat_map(sources_of).map(|source| format!(" {source}")));
    format!(
        "default-src 'self' 'unsafe-inline' data: blob:{hosts}; \
         script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:{scripts}; \
         frame-src 'none'; object-src 'none'; base-uri 'self'; form-action 'none'"
    )
}

/// A normalised host holds nothing that could end a source. A policy cannot name an IPv6 address.
fn sources_of(host: &str) -> Vec<String> {
    let schemes = SCHEMES.iter().filter(|_| !host.contains('['));
    schemes.map(|scheme| format!("{scheme}://{host}:*")).collect()
}
