//! Takes a job to the right engine, waking the plugin if it sleeps.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::waking::Waker;
use super::{Job, JobOutcome, Pool};
use crate::error::{Error, Result, error};
use crate::gates::Gates;
use crate::hosts::CallbackContext;
use crate::services::logs::LogLevel;
use crate::services::{BudgetOptions, RunningCall, Services};
use crate::{executor, json, limits};

/// A failure is logged before it is returned, unless the store is too busy for that.
const TIME_TO_LOG: Duration = Duration::from_millis(200);

/// A call to one of a plugin's declared tools.
pub(crate) struct ToolCall<'a> {
    pub plugin: &'a str,
    pub tool: &'a str,
    pub arguments: &'a str,
    /// A timeout in place of the plugin's own.
    pub timeout: Option<Duration>,
    pub conversation: Option<&'a str>,
    /// Gives the tool its call's id, and hears its progress.
    pub running: Option<RunningCall>,
}

impl<'a> ToolCall<'a> {
    pub(crate) fn new(plugin: &'a str, tool: &'a str, arguments: &'a str) -> Self {
        Self { plugin, tool, arguments, timeout: None, conversation: None, running: None }
    }
}

pub(crate) struct Dispatcher {
    pub services: Arc<Services>,
    pub pool: Arc<Pool>,
    /// Calls share a plugin's gate. A change of version takes it alone, which lets running calls
    /// finish and holds new ones back.
    pub gates: Gates,
}

impl Dispatcher {
    pub(crate) async fn call_tool(&self, call: ToolCall<'_>) -> Result<String> {
        self.call(call, &|name, arguments| Job::Tool { name, arguments }).await
    }

    /// Calls a tool for the plugin's own page, whose nested values pass as they are.
    pub(crate) async fn call_page_tool(&self, call: ToolCall<'_>) -> Result<String> {
        self.call(call, &|name, arguments| Job::PageTool { name, arguments }).await
    }

    /// Calls a tool, or any other export, for the plugin's own page.
    pub(crate) async fn call_export(&self, call: ToolCall<'_>) -> Result<String> {
        self.call(call, &|name, arguments| Job::Export { name, arguments }).await
    }

    /// Runs a slash command under a tool's limits. `call.tool` is its name, with the slash.
    pub(crate) async fn call_command(&self, call: ToolCall<'_>, handler: String) -> Result<String> {
        self.call(call, &|_, argument| Job::Command { handler: handler.clone(), argument }).await
    }

    async fn call(
        &self,
        call: ToolCall<'_>,
        job: &(dyn Fn(String, Arc<str>) -> Job + Sync),
    ) -> Result<String> {
        let (id, tool, limits) = (call.plugin, call.tool, &self.services.limits);
        let audited = self.services.audit.begin_call(id, tool, call.conversation);
        let result = async {
            self.check_tool_timeout(call.timeout)?;
            json::check_size(call.arguments.len(), limits, "the arguments' JSON")?;
            let job = job(tool.to_owned(), call.arguments.into());
            let origin = CallbackContext::current();
            let options = |plugins_timeout: Option<Duration>| BudgetOptions {
                time: call.timeout.or(plugins_timeout).unwrap_or(limits.tool_timeout),
                limit_name: "tool",
                is_attended: true,
                origin: origin.clone(),
                conversation: call.conversation.map(str::to_owned),
                running: call.running.clone(),
            };
            self.dispatch(id, job, options).await
        };
        let result = result.await;
        audited.end(result.as_ref().err());
        let Err(failure) = result else { return result };
        let failure = failure.during(format_args!("tool {tool}"));
        self.log_failure(id, &failure).await;
        Err(failure.during(id))
    }

    pub(crate) fn check_tool_timeout(&self, timeout: Option<Duration>) -> Result<()> {
        let limits = &self.services.limits;
        let most = limits.max_tool_timeout.max(limits.tool_timeout);
        if timeout.is_some_and(|time| time.is_zero() || time > most) {
            let most = limits::seconds(most);
            return Err(error!(
                InvalidInput,
                "a tool timeout must be above zero and at most {most}"
            ));
        }
        Ok(())
    }

    /// `options` is given the tool timeout that the user has set for the plugin.
    pub(crate) async fn dispatch(
        &self,
        id: &str,
        job: Job,
        options: impl Fn(Option<Duration>) -> BudgetOptions + Sync,
    ) -> Result<String> {
        self.run(id, job, &options).await
    }

    /// The body of [`dispatch`](Self::dispatch), not generic, so that the library has one copy.
    async fn run(
        &self,
        id: &str,
        job: Job,
        options: &(dyn Fn(Option<Duration>) -> BudgetOptions + Sync),
    ) -> Result<String> {
        let awake = self.pool.awake(id);
        let first_options = options(awake.and_then(|worker| worker.spec.tool_timeout));
        first_options.origin.refuse_reentry(self.services.runtime_id, id)?;
        let (gate, mut waiting_since) = (self.gates.of(id), Instant::now());
        let _inside = match gate.try_read() {
            Ok(inside) => inside,
            Err(_) => executor::within(first_options.time, gate.read())
                .await?
                .ok_or_else(|| first_options.timeout())?,
        };

        let mut spent = Duration::ZERO;
        loop {
            let worker = match self.pool.awake(id) {
                Some(worker) => worker,
                None => {
                    let waking =
                        first_options.origin.clone().scope(async { self.waker().wake(id).await });
                    let woken = executor::within(first_options.time, waking).await?;
                    woken.ok_or_else(|| first_options.timeout())??
                }
            };
            let options = options(worker.spec.tool_timeout);
            spent += waiting_since.elapsed();
            match worker.run(job.clone(), options.clone(), spent).await {
                JobOutcome::Done(result) => return result.map_err(|e| self.with_hint(e, &options)),
                JobOutcome::NotStarted { spent: total } if total < options.time => spent = total,
                JobOutcome::NotStarted { .. } => return Err(options.timeout()),
            }
            waiting_since = Instant::now();
        }
    }

    fn with_hint(&self, mut failure: Error, options: &BudgetOptions) -> Error {
        let most = self.services.limits.max_tool_timeout;
        if options.limit_name == "tool" && options.time < most && failure == options.timeout() {
            failure.details().reason += &format!("; it can be raised to {}", limits::seconds(most));
        }
        failure
    }

    pub(crate) fn waker(&self) -> Waker {
        Waker { services: Arc::clone(&self.services), pool: Arc::clone(&self.pool) }
    }

    pub(crate) async fn log_failure(&self, id: &str, failure: &Error) {
        if !failure.is_plugins_fault() {
            return;
        }
        let line = match failure.stack() {
            Some(stack) => format!("{failure}\n{stack}"),
            None => failure.to_string(),
        };
        let id = id.to_owned();
        let log = move |services: &Services| {
            services.logs.add(&id, LogLevel::Error, &line);
            Ok(())
        };
        _ = executor::within(TIME_TO_LOG, self.services.blocking(log)).await;
    }
}
