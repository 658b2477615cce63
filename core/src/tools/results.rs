//! What a call gave: text for the model, and a card and files for the user.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::result_messages::content_block;
use super::{ChatToolCall, encoded_media, fit};
use crate::error::{Code, Error, Result};
use crate::hosts::{ModelMessage, ModelRole};
use crate::parts::{self, MessagePart};
use crate::services::Services;
use crate::services::files::media_type;

const MOST_FILES: usize = 100;

/// What to give the model after it called a tool, and what to show the user.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResult {
    /// What the tool returned, as JSON or as the text of its content blocks, or
    /// `{"success":false,"error":…,"code":…}`. A placeholder stands where a picture or a file was.
    pub content: String,
    /// The error's code, if the call was refused or failed.
    pub error_code: Option<String>,
    /// `content` was shortened, and so is no longer whole JSON.
    pub is_cut: bool,
    /// A view to show in the chat.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub card: Option<ToolCard>,
    /// The files to offer in the chat.
    #[cfg_attr(feature = "uniffi", uniffi(default = []))]
    pub files: Vec<StagedFile>,
    /// The id of the call that this is the result of.
    #[cfg_attr(feature = "uniffi", uniffi(default = ""))]
    pub call_id: String,
    /// The name that the model called the tool by.
    #[cfg_attr(feature = "uniffi", uniffi(default = ""))]
    pub tool_name: String,
    /// `content` as a text or JSON part, and then the pictures, sounds and resources.
    #[cfg_attr(feature = "uniffi", uniffi(default = []))]
    pub parts: Vec<MessagePart>,
}

impl ToolResult {
    /// A result that an app has made or kept itself, for [`result_messages`]. An `error_code` marks
    /// it as a failure.
    ///
    /// [`result_messages`]: crate::ToolFormat::result_messages
    pub fn new(call_id: String, tool_name: String, parts: Vec<MessagePart>) -> Self {
        Self {
            content: parts::text_of(&parts),
            error_code: None,
            is_cut: false,
            card: None,
            files: Vec::new(),
            call_id,
            tool_name,
            parts,
        }
    }

    /// The text is `content`, which an app may have changed.
    pub(crate) fn to_message(&self) -> ModelMessage {
        let mut message = ModelMessage::of_text(ModelRole::Tool, &self.content);
        let media = self.parts.iter().filter(|part| part.as_text().is_none());
        message.parts.extend(media.cloned());
        message.tool_call_id = Some(self.call_id.clone());
        message.is_error = self.error_code.is_some();
        message
    }
}

/// A view that a tool wants in the chat. With neither a route nor a conversation, show its text.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolCard {
    /// The plugin whose tool made the card.
    pub plugin_id: String,
    /// One of the plugin's routes, to open in a WebView.
    pub route: Option<String>,
    /// One of the plugin's hidden conversations, to show as a transcript.
    pub conversation_id: Option<String>,
    /// The card's heading.
    pub title: Option<String>,
    /// What the card shows, in plain text.
    pub description: Option<String>,
    /// The card's aspect ratio, such as `16:9`.
    pub aspect_ratio: Option<String>,
}

/// A file that a tool has made for the user.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StagedFile {
    /// The plugin that has the file.
    pub plugin_id: String,
    /// The file's path as the plugin knows it. The plugin's `locateFile` (`locate_file` in Rust)
    /// gives the real one.
    pub path: String,
    /// The name to show.
    pub label: String,
    /// The file's media type, by its extension.
    pub media_type: String,
    /// The file's size in bytes.
    pub size: u64,
}

impl Error {
    /// The failure as a tool's result: `{"success":false,"error":…,"code":…}`.
    pub fn to_tool_json(&self) -> String {
        json!({ "success": false, "error": self.reason(), "code": self.code() }).to_string()
    }
}

/// A result that extensions can still change.
#[derive(Default)]
pub(crate) struct ToolOutcome {
    parts: Vec<MessagePart>,
    error_code: Option<String>,
    details: Value,
    /// The tool's plugin, if its tools answer in content blocks.
    plugin: Option<String>,
}

impl ToolOutcome {
    pub(crate) fn of_parts(parts: Vec<MessagePart>) -> Self {
        Self { parts, ..Self::default() }
    }

    pub(crate) fn of_json(json: String) -> Self {
        Self::of_parts(vec![MessagePart::Json { json }])
    }

    pub(super) fn of_blocks(plugin: &str, json: &str) -> Self {
        let mut outcome = Self { plugin: Some(plugin.to_owned()), ..Self::default() };
        outcome.take(serde_json::from_str(json).unwrap_or_default());
        outcome
    }

    pub(super) fn of_failure(failure: &Error) -> Self {
        Self::of_json(failure.to_tool_json()).failed(failure.code)
    }

    pub(crate) fn failed(mut self, code: Code) -> Self {
        self.error_code = Some(code.as_str().to_owned());
        self
    }

    /// The tool's own word that it has failed.
    pub(crate) fn complaint(&self) -> Option<Error> {
        let complaint = |_| Error::new(Code::PluginError, text_with_placeholders(&self.parts));
        self.error_code.as_ref().map(complaint)
    }

    #[cfg(feature = "mcp")]
    pub(crate) fn size(&self) -> usize {
        self.parts.iter().map(MessagePart::size).sum()
    }

    /// The outcome as extensions see it. They rely on the first block having all of the text.
    pub(super) fn to_fields(&self) -> Value {
        let texts = Vec::from_iter(self.parts.iter().filter_map(MessagePart::as_text));
        let text = MessagePart::text(texts.join("\n"));
        let media = self.parts.iter().filter(|part| part.as_text().is_none());
        json!({
            "content": Value::from_iter([&text].into_iter().chain(media).filter_map(content_block)),
            "details": self.details,
            "isError": self.error_code.is_some(),
        })
    }

    pub(super) fn differs_from(&self, event: &Value) -> bool {
        let own = self.to_fields();
        ["content", "details", "isError"].iter().any(|key| own[key] != event[key])
    }

    /// Replaces the outcome with a `{content, details, isError}`.
    pub(super) fn take(&mut self, result: Value) {
        self.parts = parts_of_blocks(&result["content"]);
        let code = self.error_code.take();
        self.error_code = (result["isError"] == true)
            .then(|| code.unwrap_or_else(|| Code::PluginError.as_str().to_owned()));
        self.details = result["details"].clone();
    }

    pub(super) async fn finish(
        self,
        services: &Arc<Services>,
        call: &ChatToolCall,
        max_chars: Option<u32>,
    ) -> Result<ToolResult> {
        let (card, files) = match self.plugin.filter(|_| self.details.is_object()) {
            Some(plugin) => {
                let shown = move |services: &Services| {
                    let card = card(services, &plugin, &self.details["card"])?;
                    Ok((card, files(services, &plugin, &self.details["media"]["items"])))
                };
                services.blocking(shown).await?
            }
            None => Default::default(),
        };
        let mut content = text_with_placeholders(&self.parts);
        let is_json = matches!(self.parts[..], [MessagePart::Json { .. }]);
        let mut parts = self.parts;
        parts.retain(|part| part.placeholder().is_some());
        parts.extend(encoded_media::extract(&mut content));
        let is_cut = fit::cut(&mut content, max_chars);
        let text = content.clone();
        let first = match is_json && !is_cut {
            true => MessagePart::Json { json: text },
            false => MessagePart::Text { text },
        };
        parts.insert(0, first);
        Ok(ToolResult {
            content,
            error_code: self.error_code,
            is_cut,
            card,
            files,
            call_id: call.id.clone(),
            tool_name: call.name.clone(),
            parts,
        })
    }
}

/// A part that is not text is named, so that the model knows that there was one.
pub(crate) fn text_with_placeholders(parts: &[MessagePart]) -> String {
    let line = |part: &MessagePart| part.as_text().map(str::to_owned).or(part.placeholder());
    Vec::from_iter(parts.iter().filter_map(line)).join("\n")
}

/// Reads the content blocks of MCP and HanaAgent.
pub(crate) fn parts_of_blocks(content: &Value) -> Vec<MessagePart> {
    match content {
        Value::Null => Vec::new(),
        Value::Array(blocks) => blocks.iter().map(part_of_block).collect(),
        block => vec![part_of_block(block)],
    }
}

fn part_of_block(block: &Value) -> MessagePart {
    // An embedded resource has its fields one level down, as has a picture in Anthropic's shape.
    let places = [block, &block["resource"], &block["source"]];
    let field = |key: &str| places.iter().find_map(|place| place[key].as_str());
    if let Some(text) = block.as_str().or(field("text")) {
        return MessagePart::text(text);
    }
    let of_its_kind = match field("type") {
        Some("image") => "image/*",
        Some("audio") => "audio/*",
        _ => "",
    };
    let media_type = field("mimeType").or(field("media_type")).unwrap_or(of_its_kind);
    let (encoded, uri) = (field("data").or(field("blob")), field("uri"));
    let decoded = encoded.or(uri.filter(|uri| uri.starts_with("data:")));
    let decoded = decoded.and_then(|text| encoded_media::decode(text, media_type));
    let resource = |uri: &str, data| MessagePart::Resource {
        uri: uri.to_owned(),
        media_type: media_type.to_owned(),
        data,
    };
    match (decoded, uri) {
        (Some(MessagePart::Resource { data, .. }), Some(uri)) if encoded.is_some() => {
            resource(uri, data)
        }
        (Some(part), _) => part,
        (None, Some(uri)) => resource(uri, Vec::new()),
        (None, None) => MessagePart::text(format!("[{}]", field("type").unwrap_or("no text"))),
    }
}

fn card(services: &Services, plugin: &str, given: &Value) -> Result<Option<ToolCard>> {
    if !given.is_object() {
        return Ok(None);
    }
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let (mut route, mut conversation_id) = (None, None);
    if given["type"] == "chat.surface" {
        let id = given["sessionId"].as_str().or(given["sessionRef"]["sessionId"].as_str());
        if let Some(id) = id
            && services.conversations.is_hidden_by(id, plugin)?
        {
            conversation_id = Some(id.to_owned());
        }
    } else {
        route = text(&given["route"]).filter(|r| r.starts_with('/') && !r.starts_with("//"));
    }
    let ratio = &given["aspectRatio"];
    Ok(Some(ToolCard {
        plugin_id: plugin.to_owned(),
        route,
        conversation_id,
        title: text(&given["title"]),
        description: text(&given["description"]),
        aspect_ratio: text(ratio).or(ratio.as_f64().map(|ratio| format!("{ratio}:1"))),
    }))
}

/// The files that a result names, if they are the plugin's own and are there.
fn files(services: &Services, plugin: &str, items: &Value) -> Vec<StagedFile> {
    let Some(items) = items.as_array() else {
        return Vec::new();
    };
    let package =
        services.registry.get(plugin).and_then(|it| services.packages.files(&it.version.digest));
    let Ok(package) = package else {
        return Vec::new();
    };
    let file = |item: &Value| {
        let path = item["filePath"].as_str()?;
        let about = services.files.locate(plugin, &package, path).ok()?.metadata().ok()?;
        Some(StagedFile {
            plugin_id: plugin.to_owned(),
            path: path.to_owned(),
            label: item["label"].as_str().or(path.rsplit('/').next())?.to_owned(),
            media_type: media_type(path).to_owned(),
            size: about.len(),
        })
    };
    items.iter().take(MOST_FILES).filter_map(file).collect()
}
