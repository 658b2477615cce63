//! A plugin's `fetch`: every hop is checked against the grants, under one deadline.

use std::sync::Arc;
use std::time::Duration;

use super::deadline::Deadline;
use super::pipeline::Policy;
use super::{Fetched, Request};
use crate::error::{Result, error};
use crate::package::host_pattern::host_of;
use crate::services::{Access, Budget};

/// What narrows one fetch further than the limits and the grants do.
pub(crate) struct Terms<'a> {
    pub timeout: Duration,
    pub response_bytes: u64,
    pub follows_redirects: bool,
    pub check_hop: &'a (dyn Fn(&Request) -> Result<()> + Sync),
}

impl Terms<'_> {
    pub(crate) const USUAL: Self = Self {
        timeout: Duration::MAX,
        response_bytes: u64::MAX,
        follows_redirects: true,
        check_hop: &|_| Ok(()),
    };
}

impl Access {
    pub(crate) fn fetch(&self, request: Request, budget: &Budget) -> Result<Fetched> {
        self.fetch_on(request, &Terms::USUAL, budget)
    }

    pub(crate) fn fetch_on(
        &self,
        request: Request,
        terms: &Terms<'_>,
        budget: &Budget,
    ) -> Result<Fetched> {
        let admit = |hop: &Request| {
            (terms.check_hop)(hop)?;
            // Asking the user blocks this thread, which is the plugin's own, in a wait of its own.
            tokio::task::block_in_place(|| self.check_destination(&hop.url, budget))?;
            let host = host_of(&hop.url).unwrap_or_default();
            Ok(Some(self.audit_contact(&host)))
        };
        let limit = self.limits().fetch_timeout.min(terms.timeout);
        let mut policy = Policy {
            principal: Some(self.id()),
            admit: &admit,
            follows_redirects: terms.follows_redirects,
            deadline: Deadline::overall(limit, Arc::clone(&budget.clock), |host, limit| {
                error!(Timeout, "the request to {host} timed out at the fetch limit of {limit}")
            }),
            response_bytes: self.limits().response_bytes.min(terms.response_bytes),
            contact: None,
        };
        let fetched = self.wait(budget, async {
            let response = self.client.send(request, &mut policy).await?;
            response.collect().await
        });
        policy.end_contact(fetched.as_ref().err());
        fetched
    }
}
