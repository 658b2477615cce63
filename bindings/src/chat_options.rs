//! How the built-in assistant answers, and how its model is driven.

use std::collections::HashMap;

use crate::commands::CommandOutput;
use crate::convert::{count, enums};
use crate::error::Result;
use crate::hosts::ModelEndpoint;

/// How much a model can take. Sizes are in characters, and a bound that is left out does not apply.
#[derive(Default, uniffi::Record)]
pub(crate) struct ContextLimits {
    /// Offer only this many tools, and only their plugins' prompts.
    #[uniffi(default = None)]
    max_tools: Option<i32>,
    /// With `maxTools`, choose the tools that best match this text: the user's message.
    #[uniffi(default = None)]
    relevant_to: Option<String>,
    /// The plugins' part of the system prompt.
    #[uniffi(default = None)]
    max_prompt_chars: Option<i32>,
    /// One tool result.
    #[uniffi(default = None)]
    max_result_chars: Option<i32>,
}

pub(crate) fn core_limits(given: Option<ContextLimits>) -> Result<carpel::ContextLimits> {
    let (given, mut limits) = (given.unwrap_or_default(), carpel::ContextLimits::default());
    limits.max_tools = count("maxTools", given.max_tools)?;
    limits.relevant_to = given.relevant_to;
    limits.max_prompt_chars = count("maxPromptChars", given.max_prompt_chars)?;
    limits.max_result_chars = count("maxResultChars", given.max_result_chars)?;
    Ok(limits)
}

/// How the built-in assistant answers.
// A field that holds an interface would cost this record its `Equatable` in Swift.
#[derive(Default, uniffi::Record)]
pub(crate) struct ChatOptions {
    /// An OpenAI-compatible model to use in place of the runtime's.
    #[uniffi(default = None)]
    endpoint: Option<ModelEndpoint>,
    /// The app's own instructions. The plugins' follow them.
    #[uniffi(default = None)]
    system_prompt: Option<String>,
    /// What hooks are told of which assistant this is.
    #[uniffi(default = None)]
    assistant_id: Option<String>,
    /// How often the model may call tools before it must answer. The default is 8.
    #[uniffi(default = None)]
    max_steps: Option<i32>,
    /// The most characters of earlier turns to send. Beyond this, old results are shortened, and
    /// then the oldest turns are left out. The default is 100,000.
    #[uniffi(default = None)]
    max_history_chars: Option<i32>,
    #[uniffi(default = None)]
    temperature: Option<f64>,
    /// Tools are chosen by the message, unless `relevantTo` is set.
    #[uniffi(default = None)]
    context: Option<ContextLimits>,
    /// Whether the model gets the output of a slash command. The default is that it does not.
    #[uniffi(default = None)]
    command_output: Option<CommandOutput>,
    /// Options to use in place of the runtime's. Those apply only to the runtime's own model.
    #[uniffi(default = None)]
    model_options: Option<ModelOptions>,
    /// Whether a message such as `/help` is run as a slash command. The default is that it is.
    #[uniffi(default = None)]
    slash_commands: Option<bool>,
}

impl ChatOptions {
    pub(crate) fn into_core(self) -> Result<carpel::ChatOptions> {
        let mut options = carpel::ChatOptions::default();
        options.endpoint = self.endpoint.map(Into::into);
        options.system_prompt = self.system_prompt;
        options.assistant_id = self.assistant_id;
        options.max_steps = count("maxSteps", self.max_steps)?.unwrap_or(options.max_steps);
        options.max_history_chars =
            count("maxHistoryChars", self.max_history_chars)?.unwrap_or(options.max_history_chars);
        options.temperature = self.temperature;
        options.context = core_limits(self.context)?;
        options.command_output = self.command_output.map(Into::into).unwrap_or_default();
        options.model_options = self.model_options.map(ModelOptions::into_core).transpose()?;
        options.slash_commands = self.slash_commands.unwrap_or(options.slash_commands);
        Ok(options)
    }
}

pub(crate) fn core_options(given: Option<ChatOptions>) -> Result<carpel::ChatOptions> {
    given.unwrap_or_default().into_core()
}

enums! {
    /// How a model is told of tools, and how its calls are read.
    enum ToolCallMode: carpel::ToolCallMode {
        /// Natively, unless the model or its server says that it cannot.
        Auto,
        /// As the request's list of tools.
        Native,
        /// In the prompt, with the calls read from the reply's text.
        Text,
    }
}

/// How a model is driven. What is left out is taken from the model, or learnt from its server.
#[derive(uniffi::Record)]
#[uniffi::export(Display)]
pub(crate) struct ModelOptions {
    /// How the model calls tools. The default is auto.
    #[uniffi(default = None)]
    tool_calls: Option<ToolCallMode>,
    /// How many tokens a request and its reply may have together.
    #[uniffi(default = None)]
    context_tokens: Option<i32>,
    /// The most tokens that one reply may have.
    #[uniffi(default = None)]
    max_output_tokens: Option<i32>,
    /// Whether the model gets pictures.
    #[uniffi(default = None)]
    takes_images: Option<bool>,
    /// Whether the model decodes under a JSON Schema, when its tools are in the prompt.
    #[uniffi(default = None)]
    takes_json_schema: Option<bool>,
    /// Extra headers for an endpoint. They replace Carpel's own of the same name.
    #[uniffi(default)]
    headers: HashMap<String, String>,
    /// A JSON object of extra fields for an endpoint's requests. They replace Carpel's own, and
    /// `null` removes one.
    #[uniffi(default = None)]
    body_json: Option<String>,
    /// How often a request is repeated after an endpoint was busy or out of reach. The default is 2.
    #[uniffi(default = None)]
    max_retries: Option<i32>,
}

/// The generated description would put the keys in the headers into an app's logs.
impl std::fmt::Display for ModelOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ModelOptions with {} headers", self.headers.len())
    }
}

impl ModelOptions {
    pub(crate) fn into_core(self) -> Result<carpel::ModelOptions> {
        let mut options = carpel::ModelOptions::default();
        options.tool_calls = self.tool_calls.map(Into::into).unwrap_or_default();
        options.context_tokens = count("contextTokens", self.context_tokens)?;
        options.max_output_tokens = count("maxOutputTokens", self.max_output_tokens)?;
        options.takes_images = self.takes_images;
        options.takes_json_schema = self.takes_json_schema;
        options.headers = self.headers.into_iter().collect();
        options.body_json = self.body_json;
        options.max_retries = count("maxRetries", self.max_retries)?.unwrap_or(options.max_retries);
        Ok(options)
    }
}
