//! Which URLs Carpel sends requests to.

use url::Url;

use crate::error::{Result, error};
use crate::package::host_pattern;

pub(crate) fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// A web URL's host. `*` or `*.example.com` is none: one yes would become a grant for many hosts.
pub(crate) fn web_host(url: &Url) -> Option<String> {
    host_pattern::host_of(url)
        .filter(|host| is_web(url) && !host.contains('*'))
        .filter(|host| host_pattern::normalise(host).as_ref() == Some(host))
}

pub(crate) fn require_web_host(url: &Url) -> Result<String> {
    web_host(url).ok_or_else(|| error!(InvalidInput, "the URL must be http or https, with a host"))
}
