//! The pictures on a plugin's cards.

use std::sync::Arc;
use std::time::Duration;

use super::network::Request;
use super::{Access, Budget, Clock, Services, Terms};
use crate::error::{Result, error};
use crate::store::disk_error;
use crate::{executor, limits};

/// Stops a download that nobody is waiting for.
struct Wanted(Arc<Budget>);

impl Drop for Wanted {
    fn drop(&mut self) {
        self.0.end(error!(Cancelled, "the picture is no longer wanted"));
    }
}

impl Services {
    /// One of the plugin's files, or a URL that its grants allow. Nobody is prompted.
    pub(crate) async fn picture(self: &Arc<Self>, plugin: &str, source: &str) -> Result<Vec<u8>> {
        let terms = Terms::background(self.limits.fetch_timeout, "fetch");
        let wanted = Wanted(Budget::new(&Clock::new(), terms, Duration::ZERO));
        let (services, budget) = (Arc::clone(self), Arc::clone(&wanted.0));
        let (plugin, source) = (plugin.to_owned(), source.to_owned());
        executor::blocking(move || {
            let plugin = services.registry.get(&plugin)?;
            let files = services.registry.files(&plugin.version.digest)?;
            let access = Access::new(services, plugin.version.manifest, files);
            if !source.contains("://") {
                access.read_picture(&source)
            } else if plugin.enabled {
                access.download_picture(&source, &budget)
            } else {
                Err(error!(Disabled, "a disabled plugin has no network"))
            }
        })
        .await
    }
}

impl Access {
    fn read_picture(&self, path: &str) -> Result<Vec<u8>> {
        let (file, limit) = (self.existing_file(path)?, self.limits().response_bytes);
        if file.metadata().map_err(disk_error)?.len() > limit {
            let limit = limits::size(limit);
            return Err(error!(LimitExceeded, "the picture is larger than the limit of {limit}"));
        }
        std::fs::read(file).map_err(disk_error)
    }

    fn download_picture(&self, url: &str, budget: &Budget) -> Result<Vec<u8>> {
        let request = Request::new("GET", url, Vec::new(), None)?;
        let response = self.fetch(request, budget)?.response;
        match response.status {
            200..300 => Ok(response.body),
            status => {
                Err(error!(NetworkError, "the picture's server answered with status {status}")
                    .with_http_status(status))
            }
        }
    }
}
