//! Asks a server what its model can do. llama.cpp's says, and has to be asked: it drops the tools
//! of a model that cannot call them without a word. Any other is taken to do all until it refuses.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};
use url::Url;

use super::Connection;
use crate::error::{Code, Error, Result, error};
use crate::hosts::{HostResult, ModelInfo, TokenCounter};

const TIME_TO_ANSWER: Duration = Duration::from_secs(5);
const MOST_NAMED: usize = 10;

#[derive(Clone)]
pub(super) struct Probed {
    pub info: ModelInfo,
    pub has_props: bool,
    /// The server was not ready to answer.
    pub is_tentative: bool,
}

pub(super) async fn probe(connection: &Arc<Connection>, may_have_props: bool) -> Result<Probed> {
    let url = root_url(connection, "props")?;
    let props = match may_have_props {
        true => connection.json(url, None, TIME_TO_ANSWER).await,
        false => Ok(Value::Null),
    };
    let is_tentative = props.as_ref().is_err_and(is_not_ready);
    let described = read_props(&props.unwrap_or_default(), connection);
    let has_props = described.is_some();
    let mut info = described.unwrap_or_else(|| ModelInfo {
        calls_tools: true,
        takes_images: true,
        ..ModelInfo::default()
    });
    match connection.endpoint.model.model_id.as_str() {
        "" if has_props => {}
        "" => info.id = only_model(connection).await?,
        given => given.clone_into(&mut info.id),
    }
    Ok(Probed {
        info,
        has_props,
        is_tentative,
    })
}

fn is_not_ready(failure: &Error) -> bool {
    failure.code == Code::NetworkError || failure.http_status() == Some(503)
}

/// llama.cpp's own routes are beside `/v1`.
fn root_url(connection: &Connection, route: &str) -> Result<Url> {
    let mut url = connection.endpoint.url("")?;
    let base = url.path().trim_end_matches('/');
    let path = format!("{}/{route}", base.strip_suffix("/v1").unwrap_or(base));
    url.set_path(&path);
    Ok(url)
}

fn read_props(props: &Value, connection: &Arc<Connection>) -> Option<ModelInfo> {
    let context = props["default_generation_settings"]["n_ctx"].as_u64();
    let context = context.and_then(|it| u32::try_from(it).ok().filter(|it| *it > 0));
    // Older servers give only the template.
    let template = props["chat_template"].as_str();
    let calls_tools = props["chat_template_caps"]["supports_tools"].as_bool();
    let calls_tools = calls_tools.or(template.map(|template| template.contains("tools")));
    (context.is_some() || calls_tools.is_some()).then(|| ModelInfo {
        id: props["model_alias"].as_str().unwrap_or_default().to_owned(),
        context_tokens: context,
        calls_tools: calls_tools.unwrap_or(true),
        takes_grammar: true,
        takes_json_schema: true,
        takes_images: props["modalities"]["vision"] == true,
        template: None,
        token_counter: Some(Arc::new(ServerTokenCounter(Arc::clone(connection)))),
    })
}

/// The name of the server's model, for an app that has given none. It is empty if the server has
/// no list, since such a server may well need no name.
async fn only_model(connection: &Connection) -> Result<String> {
    let listing = connection.json(connection.endpoint.url("models")?, None, TIME_TO_ANSWER);
    let listing = listing.await.unwrap_or_default();
    let models = listing["data"].as_array().into_iter().flatten();
    let names = Vec::from_iter(models.filter_map(|model| model["id"].as_str()));
    match names[..] {
        [] => Ok(String::new()),
        [name] => Ok(name.to_owned()),
        _ => {
            let some = Vec::from_iter(names.iter().copied().take(MOST_NAMED)).join(", ");
            let count = names.len();
            Err(error!(
                InvalidInput,
                "the server has {count} models, so name one, such as: {some}"
            ))
        }
    }
}

struct ServerTokenCounter(Arc<Connection>);

#[async_trait]
impl TokenCounter for ServerTokenCounter {
    async fn count_tokens(&self, text: String) -> HostResult<u32> {
        let (url, body) = (root_url(&self.0, "tokenize")?, json!({ "content": text }));
        let answer = self.0.json(url, Some(&body), TIME_TO_ANSWER).await?;
        let tokens = answer["tokens"].as_array().ok_or("it gave no tokens")?;
        Ok(tokens.len().try_into()?)
    }
}
