//! A plugin's page in a WebView.

use std::sync::Arc;

use super::{Carpel, Plugin, Runtime};
use crate::error::Result;
use crate::mcp::Server;
#[cfg(feature = "mcp")]
use crate::web::ViewSession;
use crate::web::{
    Navigation, OpenFrame, SurfaceState, WebEvent, WebPageOptions, WebRequest, WebResponse,
    WebSession,
};

#[cfg(feature = "hana")]
const OPEN_FRAME: OpenFrame = crate::hana::RoutedPage::open;
#[cfg(not(feature = "hana"))]
const OPEN_FRAME: OpenFrame = |_, _, _| Err(crate::sandbox::engine::without_modules());

/// One open WebView page. Load [`url`](Self::url), pass each request for its origin to
/// [`serve`](Self::serve) and each message to [`answer`](Self::answer), and act on its events.
#[derive(Clone)]
pub struct WebPage {
    session: Session,
    runtime: Arc<Runtime>,
}

#[derive(Clone)]
enum Session {
    Plugin(Arc<WebSession>),
    #[cfg(feature = "mcp")]
    View(Arc<ViewSession>),
}

/// Does what both kinds of session have a method for.
macro_rules! either {
    ($page:expr, $session:ident => $work:expr) => {
        match &$page.session {
            Session::Plugin($session) => $work,
            #[cfg(feature = "mcp")]
            Session::View($session) => $work,
        }
    };
}

impl Carpel {
    /// The origins that pages have been given and no purge has ended. Erase what the WebView has
    /// stored for any other of theirs, at the start and when [`watch_plugins`](Self::watch_plugins)
    /// wakes.
    pub async fn web_origins(&self, options: &WebPageOptions) -> Result<Vec<String>> {
        let options = options.clone();
        self.0.services.blocking(move |s| options.live_origins(s)).await
    }
}

impl Plugin {
    /// Opens the plugin's WebView page, or its widget or a card. None of its script runs until the
    /// page calls it.
    ///
    /// With the id and the route of an MCP server's card, it opens that card's view.
    pub async fn open_web_page(&self, options: &WebPageOptions) -> Result<WebPage> {
        if let Some(name) = Server::name_in(self.id()) {
            let view = self.runtime.until_closed(self.open_view(options)).await;
            let session = view.map_err(|cause| cause.during(format_args!("MCP server {name}")))?;
            return Ok(WebPage { session, runtime: Arc::clone(&self.runtime) });
        }
        let (assistant, options) = (Arc::clone(&self.runtime.assistant), options.clone());
        let session = self.with(move |_, id| WebSession::open(assistant, id, options, OPEN_FRAME));
        Ok(WebPage { session: Session::Plugin(session.await?), runtime: Arc::clone(&self.runtime) })
    }

    #[cfg(feature = "mcp")]
    async fn open_view(&self, options: &WebPageOptions) -> Result<Session> {
        let assistant = Arc::clone(&self.runtime.assistant);
        ViewSession::open(assistant, self.id(), options).await.map(Session::View)
    }

    #[cfg(not(feature = "mcp"))]
    async fn open_view(&self, _: &WebPageOptions) -> Result<Session> {
        Err(crate::mcp::left_out())
    }
}

impl WebPage {
    /// The URL to load in the WebView.
    pub fn url(&self) -> &str {
        either!(self, session => session.url())
    }

    /// The MCP server's name, if the page is a view of its tool. There is then no plugin to ask for
    /// a name or for grants.
    pub fn server_name(&self) -> Option<&str> {
        match &self.session {
            Session::Plugin(_) => None,
            #[cfg(feature = "mcp")]
            Session::View(view) => Some(&view.server_name),
        }
    }

    /// The plugin's own origin, which stays the same until a purge.
    pub fn origin(&self) -> &str {
        either!(self, session => session.origin())
    }

    /// A file of the verified package or a route's response, with the Bridge in each HTML page. A refusal is a response.
    pub async fn serve(&self, request: WebRequest) -> Result<WebResponse> {
        Ok(either!(self, session => session.serve(request).await))
    }

    /// Whether a request to another origin may go out. Ask this wherever the WebView lets you:
    /// the content policy alone is no firewall. A refusal is reported as [`WebEvent::Blocked`].
    pub async fn allows(&self, url: &str) -> Result<bool> {
        either!(self, session => session.allows(url).await)
    }

    /// What to do when the page itself is about to go to a URL. A refusal is logged.
    pub fn navigation(&self, url: &str, is_users_tap: bool) -> Navigation {
        either!(self, session => session.navigation(url, is_users_tap))
    }

    /// The reply to a Bridge message, whatever is in it. It is JSON that is safe to put into a
    /// script as it is. Pass only messages from the main frame of this page's own WebViews.
    pub async fn answer(&self, message: &str) -> String {
        let reply = async { Ok(either!(self, session => session.answer(message).await)) };
        let reply = self.runtime.until_closed(reply).await;
        reply.unwrap_or_else(|closed| WebSession::refusal(message, &closed))
    }

    /// Waits for the next thing to do. Gives `None` once the page or the runtime is closed.
    pub async fn next_event(&self) -> Result<Option<WebEvent>> {
        either!(self, session => session.next_event().await)
    }

    /// Waits until a HanaAgent page or a card is ready, or a card asks for a size. Gives `None` once
    /// it or the runtime is closed, and at once for any other page.
    pub async fn next_state(&self) -> Option<SurfaceState> {
        let state = async { Ok(either!(self, session => session.next_state().await)) };
        self.runtime.until_closed(state).await.ok().flatten()
    }

    /// Tells the page that the track has ended.
    pub fn music_completed(&self) {
        match &self.session {
            Session::Plugin(session) => session.music_completed(),
            #[cfg(feature = "mcp")]
            Session::View(_) => {}
        }
    }

    /// Ends the page's calls, streams and countdown, and refuses further ones.
    pub fn close(&self) {
        either!(self, session => session.close());
    }
}
