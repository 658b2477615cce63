//! A model in the app's process, which writes what a test tells it to.

use std::sync::{Arc, Mutex};

use carpel::{
    AssistantModel, HostResult, ModelInfo, ModelOutput, ModelRequest, PermissionMode, TokenCounter,
    async_trait,
};

use super::App;

type Write = Box<dyn Fn(&ModelRequest, &ModelOutput) -> HostResult<()> + Send + Sync>;

pub(crate) struct OwnModel {
    info: ModelInfo,
    write: Write,
    requests: Mutex<Vec<ModelRequest>>,
}

impl OwnModel {
    pub(crate) fn new(
        describe: impl FnOnce(&mut ModelInfo),
        write: impl Fn(&ModelRequest, &ModelOutput) -> HostResult<()> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let mut info = ModelInfo::default();
        describe(&mut info);
        Arc::new(Self { info, write: Box::new(write), requests: Mutex::default() })
    }

    /// Answers the last message's text, a byte at a time.
    pub(crate) fn writing(
        describe: impl FnOnce(&mut ModelInfo),
        reply: impl Fn(&str) -> String + Send + Sync + 'static,
    ) -> Arc<Self> {
        Self::new(describe, move |request, output| {
            let last = request.messages.last().unwrap().text();
            let reminded = last.rsplit_once("\n\n(").filter(|_| last.ends_with(')'));
            let reply = reply(reminded.map_or(&last, |(said, _reminder)| said));
            _ = reply.bytes().all(|byte| output.bytes(&[byte]));
            Ok(())
        })
    }

    pub(crate) async fn app(self: &Arc<Self>) -> App {
        App::with(|options| {
            options.hosts.assistant_model = Some(Arc::clone(self) as _);
            options.permission_mode = PermissionMode::Allow;
        })
        .await
    }

    pub(crate) fn requests(&self) -> Vec<ModelRequest> {
        self.requests.lock().unwrap().clone()
    }

    pub(crate) fn last(&self) -> ModelRequest {
        self.requests().pop().unwrap()
    }
}

#[async_trait]
impl AssistantModel for OwnModel {
    async fn describe(&self) -> HostResult<ModelInfo> {
        Ok(self.info.clone())
    }

    async fn generate(&self, request: ModelRequest, output: ModelOutput) -> HostResult<()> {
        self.requests.lock().unwrap().push(request.clone());
        (self.write)(&request, &output)
    }
}

/// Spends a token on every byte, which is far more than Carpel would estimate.
pub(crate) struct ByteCounter;

#[async_trait]
impl TokenCounter for ByteCounter {
    async fn count_tokens(&self, text: String) -> HostResult<u32> {
        Ok(text.len().try_into()?)
    }
}
