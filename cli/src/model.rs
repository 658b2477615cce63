//! The options that say which model answers, and how it is driven.

use std::path::PathBuf;
use std::sync::Arc;

use carpel::{
    AssistantModel, ChatTemplate, HostResult, ModelEndpoint, ModelInfo, ModelOptions, ModelOutput,
    ModelRequest, ModelResolver, Options, ToolCallMode, async_trait,
};
use clap::{Args, ValueEnum, value_parser};
use serde_json::{Map, Value};

use crate::failure::{Failure, Result};
use crate::program;

#[derive(Args)]
pub(crate) struct ModelSetup {
    /// An OpenAI-compatible API for chat and model settings; its key is CARPEL_MODEL_KEY
    #[arg(long, global = true, env = "CARPEL_MODEL_URL", value_name = "URL")]
    model_url: Option<String>,
    /// The chat model's name there; a server with one model needs none
    #[arg(long, global = true, env = "CARPEL_MODEL", value_name = "NAME")]
    model: Option<String>,
    /// A model in place of the API: it reads a ChatML prompt, and prints what follows it
    #[arg(long, global = true, value_name = "PROGRAM")]
    model_program: Option<PathBuf>,
    /// Whether tools go in the request's own field or in the prompt; auto asks the server
    #[arg(long, global = true, value_name = "HOW", default_value = "auto")]
    tool_calls: ToolCalls,
    /// Fit each request into N tokens, with room for its reply, if the model's own size is larger
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    context_tokens: Option<u32>,
    /// End each reply after N tokens
    #[arg(long, global = true, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_output_tokens: Option<u32>,
    /// How often to repeat a request when the API is busy or out of reach
    #[arg(long, global = true, value_name = "N")]
    #[arg(default_value_t = ModelOptions::default().max_retries)]
    model_retries: u32,
    /// Whether the model sees pictures, in place of what its server says
    #[arg(long, global = true, value_name = "true|false")]
    model_takes_images: Option<bool>,
    /// Whether the model decodes under a JSON Schema, in place of what its server says
    #[arg(long, global = true, value_name = "true|false")]
    model_takes_json_schema: Option<bool>,
    /// Extras for each request, as {"headers":{…},"body":{…}}; any other key is a body field
    #[arg(long, global = true, value_name = "JSON")]
    #[arg(env = "CARPEL_MODEL_OPTIONS", hide_env_values = true)]
    model_options: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ToolCalls {
    Auto,
    Native,
    Text,
}

impl ModelSetup {
    pub(crate) fn has_model(&self) -> bool {
        self.model_url.is_some() || self.model_program.is_some()
    }

    /// The runtime's own model answers `chat`, `callAI` and the bus alike.
    pub(crate) fn apply_to(&self, options: &mut Options) -> Result<()> {
        if let Some(url) = &self.model_url {
            let key = std::env::var("CARPEL_MODEL_KEY").unwrap_or_default();
            let endpoint = ModelEndpoint::new(self.model.clone().unwrap_or_default(), url, key);
            options.hosts.models = Some(Arc::new(ModelsAt(endpoint.clone())));
            options.chat_endpoint = Some(endpoint);
        }
        if let Some(program) = &self.model_program {
            options.hosts.assistant_model = Some(Arc::new(CompletingProgram(program.clone())));
        }
        let driving = &mut options.model_options;
        driving.tool_calls = match self.tool_calls {
            ToolCalls::Auto => ToolCallMode::Auto,
            ToolCalls::Native => ToolCallMode::Native,
            ToolCalls::Text => ToolCallMode::Text,
        };
        driving.context_tokens = self.context_tokens;
        driving.max_output_tokens = self.max_output_tokens;
        driving.max_retries = self.model_retries;
        driving.takes_images = self.model_takes_images;
        driving.takes_json_schema = self.model_takes_json_schema;
        match &self.model_options {
            Some(json) => add_extras(json, driving)
                .map_err(|why| Failure::invalid(format_args!("--model-options: {why}"))),
            None => Ok(()),
        }
    }
}

/// A refusal quotes nothing, since the text may hold a key.
fn add_extras(json: &str, options: &mut ModelOptions) -> Result<(), &'static str> {
    let mut fields: Map<String, Value> =
        serde_json::from_str(json).map_err(|_| "expected a JSON object")?;
    let mut take_object = |key| match fields.shift_remove(key) {
        None => Ok(Map::new()),
        Some(Value::Object(object)) => Ok(object),
        Some(_) => Err("headers and body must be objects"),
    };
    let (headers, body) = (take_object("headers")?, take_object("body")?);
    for (name, value) in headers {
        let value = value.as_str().ok_or("a header's value must be a string")?;
        options.headers.push((name, value.to_owned()));
    }
    fields.extend(body);
    options.body_json = Some(Value::Object(fields).to_string());
    Ok(())
}

/// A `model` setting holds the name of a model at the chat endpoint.
struct ModelsAt(ModelEndpoint);

#[async_trait]
impl ModelResolver for ModelsAt {
    async fn resolve(&self, reference: String) -> HostResult<Option<ModelEndpoint>> {
        let mut endpoint = self.0.clone();
        endpoint.model_id = reference;
        Ok(Some(endpoint))
    }
}

/// Stands in for an app's own model, of the kind that only completes text.
struct CompletingProgram(PathBuf);

#[async_trait]
impl AssistantModel for CompletingProgram {
    async fn describe(&self) -> HostResult<ModelInfo> {
        let mut info = ModelInfo::default();
        info.template = Some(ChatTemplate::default());
        Ok(info)
    }

    async fn generate(&self, request: ModelRequest, output: ModelOutput) -> HostResult<()> {
        let mut command = std::process::Command::new(&self.0);
        if let Some(most) = request.max_tokens {
            command.env("CARPEL_MAX_TOKENS", most.to_string());
        }
        let prompt = request.prompt.unwrap_or_default();
        program::run(command, prompt, |bytes| output.bytes(bytes), |_| {}).await
    }
}
