//! A page's Content-Security-Policy, from its plugin's grants.

use std::collections::BTreeSet;

use crate::package::Manifest;
use crate::package::host_pattern::{ANY_HOST, covers};
use crate::registry::capabilities::{NETWORK_FETCH, is_revoked};
use crate::registry::grants::{
    Grant, GrantState, HOST_PREFIX, SCRIPT_PREFIX, is_offline, nearest_decision,
};
use crate::services::network::address::is_private_host;
use crate::services::network::policy::{Verdict, judge};

const SCHEMES: [&str; 4] = ["https", "http", "wss", "ws"];

/// Real pages are full of inline scripts and handlers, so those run. `learnt` holds the hosts that
/// the page has tried, for what a policy cannot say in general: "all but", and "no private address".
pub(super) fn content_policy(
    manifest: &Manifest,
    grants: &[Grant],
    learnt: &BTreeSet<String>,
) -> String {
    let with_state = |prefix: &'static str, state| {
        let matching = grants.iter().filter(move |grant| grant.state == state);
        matching.filter_map(move |grant| grant.name.strip_prefix(prefix))
    };
    let mut sources = BTreeSet::new();
    let granted =
        with_state(HOST_PREFIX, GrantState::Granted).filter(|_| is_online(manifest, grants));
    for pattern in granted {
        let is_whole =
            !with_state(HOST_PREFIX, GrantState::Denied).any(|host| covers(pattern, host));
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
    let allowed = learnt.iter().filter(|host| judge(manifest, grants, host) == Verdict::Allow);
    sources.extend(allowed.flat_map(|host| sources_of(host)));
    let scripts = with_state(SCRIPT_PREFIX, GrantState::Granted);
    let scripts = scripts.filter(|host| may_run_scripts_from(manifest, grants, host));

    let hosts = String::from_iter(sources.iter().map(|source| format!(" {source}")));
    let scripts =
        String::from_iter(scripts.flat_map(sources_of).map(|source| format!(" {source}")));
    format!(
        "default-src 'self' 'unsafe-inline' data: blob:{hosts}; \
         script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:{scripts}; \
         frame-src 'none'; object-src 'none'; base-uri 'self'; form-action 'none'"
    )
}

/// A remote script can use the Bridge, so it needs a yes of its own, for exactly that host.
pub(super) fn may_run_scripts_from(manifest: &Manifest, grants: &[Grant], host: &str) -> bool {
    let is_its = |grant: &Grant| grant.name.strip_prefix(SCRIPT_PREFIX) == Some(host);
    let is_refused =
        nearest_decision(grants, host).is_some_and(|(_, state)| state == GrantState::Denied);
    let is_granted = grants.iter().any(|grant| is_its(grant) && grant.state == GrantState::Granted);
    is_granted && !is_refused && is_online(manifest, grants)
}

fn is_online(manifest: &Manifest, grants: &[Grant]) -> bool {
    !is_offline(manifest) && !is_revoked(grants, NETWORK_FETCH)
}

/// A normalised host holds nothing that could end a source. A policy cannot name an IPv6 address.
fn sources_of(host: &str) -> Vec<String> {
    let schemes = SCHEMES.iter().filter(|_| !host.contains('['));
    schemes.map(|scheme| format!("{scheme}://{host}:*")).collect()
}
