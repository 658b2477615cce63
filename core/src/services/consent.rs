//! Asks the user for a grant that a plugin lacks.

use super::{Access, Budget};
use crate::error::{Code, Result, error};
use crate::hosts::{self, Approval, GrantRequest};
use crate::registry::grants::GrantState;

impl Access {
    /// Only a person's answer is remembered. Anything else leaves the request pending.
    pub(super) fn ask(&self, grant: &str, budget: &Budget) -> Result<GrantState> {
        let _alone = self.prompting.lock();
        let meanwhile = self.registry().grant_state(self.id(), grant)?;
        if let Some(state) = meanwhile.filter(|state| *state != GrantState::Pending) {
            return Ok(state);
        }
        let answer = self.prompt(grant, budget);
        let state = match answer {
            Ok(Approval::Allow) => GrantState::Granted,
            Ok(Approval::Deny) => GrantState::Denied,
            Ok(Approval::NotNow) | Err(_) => {
                budget.stop_prompting();
                self.registry().note_pending(self.id(), grant)?;
                return answer.map(|_| GrantState::Pending);
            }
        };
        self.registry().decide(self.id(), grant, state)?;
        Ok(state)
    }

    /// Goes on only with the grant, asking for it if the user has not decided.
    pub(crate) fn require(&self, grant: &str, budget: &Budget) -> Result<()> {
        let state = match self.registry().grant_state(self.id(), grant)? {
            None | Some(GrantState::Pending) => self.ask(grant, budget)?,
            Some(decided) => decided,
        };
        if state != GrantState::Granted {
            self.audit_denial(grant, Code::NotGranted);
            let state = state.as_str();
            return Err(error!(NotGranted, "this needs the grant {grant}, which is {state}"));
        }
        Ok(())
    }

    fn prompt(&self, grant: &str, budget: &Budget) -> Result<Approval> {
        let approver = self.services.hosts.grant_approver.clone();
        let Some(approver) = approver.filter(|_| budget.take_prompt()) else {
            return Ok(Approval::NotNow);
        };
        let request = GrantRequest {
            plugin_id: self.id().to_owned(),
            plugin_name: self.manifest.name.clone(),
            grant: grant.to_owned(),
            description: self.services.abilities.describe_grant(grant),
        };
        let question = hosts::run("grant approver", async move { approver.approve(request).await });
        let answer = budget
            .clock
            .stopped_during(|| self.wait_within(budget, self.limits().prompt_timeout, question))?;
        answer.unwrap_or(Ok(Approval::NotNow))
    }
}
