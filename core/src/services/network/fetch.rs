//! A plugin's `fetch`: every hop is checked against the grants, under one deadline.

use std::sync::Arc;
use std::time::Duration;

use super::deadline::NetworkDeadline;
use super::pipeline::Policy;
use super::policy::require_web_host;
use super::{Fetched, Request};
use crate::error::{Result, error};
use crate::registry::Permission;
use crate::services::audit::AuditKind;
use crate::services::{Access, Budget};

/// What narrows one fetch further than the limits and the grants do.
pub(crate) struct FetchOptions<'a> {
    pub timeout: Duration,
    pub response_bytes: u64,
    pub follows_redirects: bool,
    pub check_hop: &'a (dyn Fn(&Request) -> Result<()> + Sync),
}

impl FetchOptions<'_> {
    pub(crate) const USUAL: Self = Self {
        timeout: Duration::MAX,
        response_bytes: u64::MAX,
        follows_redirects: true,
        check_hop: &|_| Ok(()),
    };
}

pub(crate) fn fetch(
    access: &Access,
    request: Request,
    options: &FetchOptions<'_>,
    budget: &Budget,
) -> Result<Fetched> {
    let admit = |hop: &Request| {
        (options.check_hop)(hop)?;
        let host = require_web_host(&hop.url)?;
        // Asking the user blocks this thread, which is the plugin's own, in a wait of its own.
        tokio::task::block_in_place(|| access.require(Permission::Host(&host), budget))?;
        Ok(Some(access.services.audit.begin(access.audit_entry(AuditKind::Host, &host))))
    };
    let limit = access.limits().fetch_timeout.min(options.timeout);
    let mut policy = Policy {
        principal: Some(access.id()),
        admit: &admit,
        follows_redirects: options.follows_redirects,
        deadline: NetworkDeadline::overall(limit, Arc::clone(&budget.stopwatch), |host, limit| {
            error!(Timeout, "the request to {host} timed out at the fetch limit of {limit}")
        }),
        response_bytes: access.limits().response_bytes.min(options.response_bytes),
        contact: None,
    };
    let fetched = access.wait(budget, async {
        let response = access.client.send(request, &mut policy).await?;
        response.collect().await
    });
    policy.end_contact(fetched.as_ref().err());
    fetched
}
