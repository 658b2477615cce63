//! A model's call: from the name that it knows to a result that it can read.

use std::time::Duration;

use serde_json::{Value, json};

use super::approval::{self, Reach};
use super::catalog::Owner;
use super::mcp::Server;
use super::results::{Outcome, ToolResult};
use super::snapshot::Target;
use super::{Assistant, ChatToolCall, schema, skills};
use crate::error::{Code, Error, ErrorKind, Result, error};
use crate::hosts::{CallbackContext, PermissionMode, ToolRequest};
use crate::json;
use crate::package::Tool;
use crate::sandbox::{Job, ToolCall, checked_arguments};
use crate::services::audit::{AuditEntry, AuditKind};
use crate::services::{Services, Terms, development};

const TIME_TO_DESCRIBE: Duration = Duration::from_secs(5);

/// A call whose name has led to a tool.
struct Call {
    conversation: String,
    mode: PermissionMode,
    target: Target,
    is_listed: bool,
}

/// A call that has passed every check that needs no person.
struct Prepared {
    request: ToolRequest,
    reach: Reach,
    server: Option<(Server, Tool)>,
    /// Its tools answer in content blocks, and can describe a call.
    is_of_modules: bool,
}

impl Assistant {
    /// Fails only where the model could do nothing about it.
    pub(crate) async fn call(
        &self,
        conversation: &str,
        call: &ChatToolCall,
        max_chars: Option<u32>,
    ) -> Result<ToolResult> {
        super::conversations::check_id(conversation)?;
        let mut input = None;
        let run = self.run_unless_blocked(conversation, call, &mut input);
        let mut outcome = match Box::pin(run).await {
            Ok(outcome) => outcome,
            Err(failure) if matches!(failure.kind(), ErrorKind::Cancelled | ErrorKind::Storage) => {
                return Err(failure);
            }
            Err(failure) => Outcome::of_failure(&failure),
        };
        let event = || {
            let mut event = outcome.to_fields();
            let keys = ["toolName", "toolCallId", "input"];
            json::copy(
                &keys,
                &input.unwrap_or_else(|| call_event(call)),
                &mut event,
            );
            event
        };
        if let Some(changed) = Box::pin(self.intercept(conversation, "tool_result", event)).await? {
            outcome.take(changed);
        }
        outcome.finish(self.services(), max_chars).await
    }

    /// Extensions come first, so that the user approves the arguments that the tool really gets.
    async fn run_unless_blocked(
        &self,
        conversation: &str,
        call: &ChatToolCall,
        event: &mut Option<Value>,
    ) -> Result<Outcome> {
        let mut arguments = call.arguments_json.clone();
        json::check_size(
            arguments.len(),
            &self.services().limits,
            "the arguments' JSON",
        )?;
        *event = (self.intercept(conversation, "tool_call", || call_event(call))).await?;
        if let Some(event) = event {
            if event["block"] == true {
                let text = |key: &str| event[key].as_str().unwrap_or("no reason was given");
                let (plugin, reason) = (text("pluginId"), text("reason"));
                return Err(error!(
                    NotApproved,
                    "the plugin {plugin} has blocked the call: {reason}"
                ));
            }
            // Untouched, they stay as the model wrote them, so that it hears what is wrong with them.
            if event["input"] != call_event(call)["input"] {
                arguments = event["input"].to_string();
            }
        }
        self.run(conversation, &call.name, &arguments).await
    }

    pub(crate) async fn run(
        &self,
        conversation: &str,
        name: &str,
        arguments: &str,
    ) -> Result<Outcome> {
        let services = self.services();
        json::check_size(arguments.len(), &services.limits, "the arguments' JSON")?;
        let given = [conversation, name, arguments].map(str::to_owned);
        let apps_mode = *self.permission_mode.lock();
        let (call, prepared) = services
            .blocking(move |services| {
                let [conversation, name, arguments] = given;
                let call = Call::resolve(services, conversation, &name, apps_mode)?;
                let prepared = call.prepare(services, &arguments);
                Ok((call, prepared))
            })
            .await?;
        let approved = async {
            let mut prepared = prepared?;
            if prepared.is_of_modules && approval::is_put_to_the_app(call.mode, prepared.reach) {
                prepared.request.side_effect = self.side_effect(&prepared.request).await;
            }
            approval::approve(services, prepared.request.clone(), prepared.reach).await?;
            Ok::<_, Error>(prepared)
        };
        let result = match approved.await {
            Ok(prepared) => self.carry_out(&call, prepared).await,
            Err(refusal) => {
                services.audit(call.refusal_entry(refusal.code));
                Err(call.naming(refusal))
            }
        };
        result.map_err(|failure| approval::placed(failure, conversation, call.mode))
    }

    /// The question is asked all the same if the plugin fails to say.
    async fn side_effect(&self, request: &ToolRequest) -> Option<String> {
        let input: Value = serde_json::from_str(&request.arguments_json).ok()?;
        let job = Job::entry("describe", &json!({ "tool": request.tool, "input": input })).ok()?;
        let terms = Terms {
            origin: CallbackContext::current(),
            ..Terms::background(TIME_TO_DESCRIBE, "description")
        };
        let said = (self.dispatcher).dispatch(&request.plugin_id, job, |_| terms.clone());
        serde_json::from_str(&said.await.ok()?).ok()?
    }

    async fn carry_out(&self, call: &Call, prepared: Prepared) -> Result<Outcome> {
        let (conversation, arguments) = (&call.conversation, prepared.request.arguments_json);
        let result = match (&call.target, prepared.server) {
            (_, Some((server, tool))) => {
                (self.call_server(&server, &tool, &arguments, conversation)).await
            }
            ((Owner::Plugin(plugin), tool), _) => {
                let call = ToolCall {
                    plugin,
                    tool,
                    arguments: &arguments,
                    timeout: None,
                    conversation: Some(conversation),
                    running: None,
                };
                let json = self.dispatcher.call_tool(call).await?;
                if prepared.is_of_modules {
                    return Ok(Outcome::of_blocks(plugin, &json));
                }
                Ok(json)
            }
            ((Owner::Development, tool), _) => {
                let services = self.services();
                (services.run_development_tool(tool, &arguments, conversation)).await
            }
            _ => {
                let id = conversation.clone();
                let read = move |services: &Services| services.run_skill_tool(&id, &arguments);
                self.services().blocking(read).await
            }
        };
        (result.map(Outcome::of_json)).map_err(|failure| call.naming(failure))
    }
}

impl Call {
    fn resolve(
        services: &Services,
        conversation: String,
        name: &str,
        apps_mode: PermissionMode,
    ) -> Result<Self> {
        let settings = services.conversation_settings(&conversation)?;
        let snapshot = services.snapshot_of(&conversation)?;
        let (is_listed, target) = match snapshot.target(name) {
            Some(target) => (snapshot.lists(target), target.clone()),
            // It will be refused, but with the real reason.
            None => {
                let (plugin, tool) = services.registry.tool_named(name)?;
                (false, (Owner::Plugin(plugin), tool))
            }
        };
        Ok(Self {
            conversation,
            mode: settings.permission_mode.unwrap_or(apps_mode),
            target,
            is_listed,
        })
    }

    /// Goes by the tool as it is now, so that nobody is asked about a call that would fail.
    fn prepare(&self, services: &Services, arguments: &str) -> Result<Prepared> {
        let (conversation, (owner, name)) = (&self.conversation, &self.target);
        services.refuse_private(conversation)?;
        let mut is_of_modules = false;
        let (owner_name, tool, reach, server) = match owner {
            Owner::Plugin(id) => {
                let manifest = services.usable_plugin(conversation, id)?.version.manifest;
                let tool = manifest.tool(name)?.clone();
                let reach = Reach::of(&tool, &manifest, &services.registry.grants(id)?);
                is_of_modules = manifest.modules().is_some();
                (manifest.name, tool, reach, None)
            }
            Owner::Server(id) => {
                let server = services.registry.store.read(|db| Server::with_id(db, id))?;
                if !server.is_granted() {
                    let host = server.host();
                    return Err(error!(
                        HostNotAllowed,
                        "Host not allowed: {host} (the user has refused it)"
                    ));
                }
                let tool = server.listing.tools.iter().find(|tool| tool.name == *name);
                let tool = (tool.cloned())
                    .ok_or_else(|| error!(ToolNotFound, "the server no longer has it"))?;
                let reach = Reach::of_remote(&tool);
                (server.name.clone(), tool, reach, Some(server))
            }
            Owner::Skills => (String::new(), skills::tool(), Reach::ReadOnly, None),
            Owner::Development => {
                let tool = Tool::among(&services.development_tools()?.tools(), name)?.clone();
                let reach = Reach::of_remote(&tool);
                (development::NAME.to_owned(), tool, reach, None)
            }
        };
        if !self.is_listed {
            return Err(error!(
                ToolNotFound,
                "it is not in the list of conversation {conversation:?}, which changes only when the app refreshes it"
            ));
        }
        let arguments = schema::as_declared(&tool.parameters, arguments);
        let request = ToolRequest {
            conversation_id: conversation.clone(),
            plugin_id: self.owner_id().to_owned(),
            plugin_name: owner_name,
            tool: tool.name.clone(),
            description: tool.description.clone(),
            arguments_json: checked_arguments(&tool.parameters, &arguments, &services.limits)?,
            mode: self.mode,
            side_effect: None,
        };
        Ok(Prepared {
            request,
            reach,
            server: server.map(|server| (server, tool)),
            is_of_modules,
        })
    }

    fn owner_id(&self) -> &str {
        match &self.target.0 {
            Owner::Plugin(id) | Owner::Server(id) => id,
            Owner::Skills => "",
            Owner::Development => development::AUDIT_ID,
        }
    }

    fn naming(&self, failure: Error) -> Error {
        let failure = failure.during(format_args!("tool {}", self.target.1));
        match self.owner_id() {
            "" => failure,
            id => failure.during(id),
        }
    }

    fn refusal_entry(&self, code: Code) -> AuditEntry {
        let (owner, tool) = (self.owner_id(), &self.target.1);
        let entry = match code {
            Code::InvalidArguments => AuditEntry::new(owner, AuditKind::Tool, tool),
            _ => AuditEntry::new(owner, AuditKind::Denial, &format!("tool:{tool}")),
        };
        entry.within(Some(&self.conversation)).ended(Some(code))
    }
}

fn call_event(call: &ChatToolCall) -> Value {
    let input = serde_json::from_str(&call.arguments_json).ok();
    let input = input.filter(Value::is_object).unwrap_or_else(|| json!({}));
    json!({ "toolName": call.name, "toolCallId": call.id, "input": input })
}
