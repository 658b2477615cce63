//! What a HanaAgent manifest asks for.

use indexmap::IndexSet;

use super::names;
use crate::package::json::Object;
use crate::package::text::quote;
use crate::package::warnings::Warnings;
use crate::package::{Modules, host_pattern, identity};

/// What the capability `*` stands for.
const EVERYTHING: [&str; 2] = ["network", "resource"];

pub(super) fn permissions(
    root: &Object,
    modules: &Modules,
    warnings: &mut Warnings,
) -> Vec<String> {
    let permissions = names(root.get("permissions"), warnings);
    let lists = [&modules.capabilities, &modules.sensitive_capabilities, &permissions];
    let mut pooled = IndexSet::new();
    for name in lists.into_iter().flatten().flatten() {
        let name = name.strip_suffix(".*").unwrap_or(name);
        if name == "*" {
            pooled.extend(EVERYTHING.map(str::to_owned));
        } else if identity::is_plain_name(name) && name != "full-access" {
            pooled.insert(name.to_owned());
        } else {
            warnings.add(|| format!("{} is not a capability and is ignored", quote(name)));
        }
    }
    pooled.into_iter().collect()
}

/// The hosts that installing grants. HanaAgent's `*` matches nothing and its global `fetch` reaches
/// anything, so with `*`, as with no list, the user is asked about each host.
pub(super) fn hosts(
    root: &Object,
    modules: &mut Modules,
    warnings: &mut Warnings,
) -> Option<Vec<String>> {
    let node = root.get("network")?;
    modules.network = node.value().as_object()?.clone();
    let written = names(node.object().ok()?.get("allowedHosts"), warnings)?;
    let mut hosts = IndexSet::new();
    for host in written {
        match host_pattern::normalise(&host) {
            Some(any) if any == host_pattern::ANY_HOST => return None,
            Some(host) => _ = hosts.insert(host),
            None => warnings.add(|| format!("{} is not a host name and is ignored", quote(&host))),
        }
    }
    Some(hosts.into_iter().collect())
}
