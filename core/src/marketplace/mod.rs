//! Browsing a marketplace, and turning one of its entries into an offer.

mod entry;
mod progress;

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::{Carpel, Offer};
use crate::changes::{Changes, Topic};
use crate::error::{Code, Error, Result, error};
use crate::features;
use crate::limits::Limits;
use crate::package::market::{Address, MarketIndex, Readme};
use crate::package::{Package, checked_key, hex, quote};
use crate::registry::Registry;
use crate::registry::blocks::{Subject, blocked};
use crate::runtime::Runtime;
use crate::runtime::offer::make_offer;
use crate::services::Services;
use crate::services::network::{Client, Download, Progress};
use crate::{executor, limits};
use progress::{ActiveDownload, Downloads};

pub use entry::{DownloadProgress, MarketAction, MarketEntry, MarketListing};

const LARGEST_README: u64 = 1 << 20;

type ReadPackage = Box<dyn FnOnce(&Limits) -> Result<Package> + Send>;

/// A handle on a marketplace. Clones share the index, which is read on first use and then kept.
#[derive(Clone)]
pub struct Marketplace(Arc<Shared>);

struct Shared {
    runtime: Arc<Runtime>,
    source: Address,
    /// The key that must have signed the index.
    key: Option<String>,
    index: Mutex<Option<Arc<MarketIndex>>>,
    downloads: Downloads,
}

impl Carpel {
    /// A handle on the marketplace whose index is at this `http` or `https` URL, or in this file.
    pub fn marketplace(&self, source: &str) -> Result<Marketplace> {
        self.open_marketplace(source, None)
    }

    /// A handle on a marketplace whose index must be signed by this key, or by one that it has
    /// handed over to. Its revocations hold for every plugin, wherever that came from.
    pub fn signed_marketplace(&self, source: &str, key: &str) -> Result<Marketplace> {
        self.open_marketplace(source, Some(checked_key(key)?))
    }

    fn open_marketplace(&self, source: &str, key: Option<String>) -> Result<Marketplace> {
        features::MARKETPLACE.require()?;
        Ok(Marketplace(Arc::new(Shared {
            runtime: Arc::clone(&self.0),
            source: Address::parse(source).map_err(|why| Error::new(Code::InvalidInput, why))?,
            key,
            index: Mutex::default(),
            downloads: Downloads::default(),
        })))
    }
}

impl Marketplace {
    /// Reads the index again, and applies its revocations. If that fails, the one before it stays.
    pub async fn refresh(&self) -> Result<()> {
        features::MARKETPLACE.run(self.read_index()).await.map(drop)
    }

    /// The marketplace's plugins, each beside the version that is installed now.
    pub async fn list(&self) -> Result<MarketListing> {
        let (index, label) = (self.index().await?, self.label());
        let list = move |services: &Services| {
            features::MARKETPLACE.require()?;
            let installed = services.registry.all()?.into_iter();
            let installed = installed.map(|plugin| plugin.version.manifest);
            let mut versions: HashMap<_, _> = installed.map(|it| (it.id, it.version)).collect();
            let entry = |listed| {
                let mut it = MarketEntry::of(listed, versions.remove(&listed.id));
                let subject =
                    Subject { id: &it.id, marketplace: Some(&label), ..Subject::default() };
                if let Some(reason) = services.registry.block_reason(subject)? {
                    (it.can_install, it.problem) = (false, Some(blocked(&reason).into_reason()));
                    it.block_reason = Some(reason);
                }
                Ok(it)
            };
            Ok(MarketListing {
                plugins: index.plugins.iter().map(entry).collect::<Result<_>>()?,
                warnings: index.warnings.clone(),
                signed_by: index.signer.as_ref().map(|signer| signer.key.clone()),
            })
        };
        self.services().blocking(list).await
    }

    /// A plugin's README, in Markdown. It is a stranger's text.
    pub async fn readme(&self, id: &str) -> Result<Option<String>> {
        let read = async {
            let index = self.index().await?;
            Ok(match &index.plugin(id)?.readme {
                None => None,
                Some(Readme::Text(text)) => Some(text.clone()),
                Some(Readme::At(address)) => {
                    let (bytes, _) = self.fetch(address, LARGEST_README, None).await?;
                    Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
                }
            })
        };
        read.await.map_err(|cause: Error| cause.during(format_args!("{id}: reading its README")))
    }

    /// Downloads this version, or else the selected one, and checks it against its entry. Nothing
    /// is installed: show the offer's preview, as for any package. Dropping the future stops it.
    pub async fn download(&self, id: &str, version: Option<&str>) -> Result<Offer> {
        let offer = features::MARKETPLACE.run(self.offer(id, version)).await;
        offer.map_err(|cause| cause.during(format_args!("{id}: downloading")))
    }

    /// `None` unless this plugin is being downloaded.
    pub fn progress(&self, id: &str) -> Option<DownloadProgress> {
        self.0.downloads.of(id)
    }

    /// Wakes when the list or a download's progress may have changed.
    pub fn watch(&self) -> Changes {
        self.services().observers.watch_all([Topic::Plugins, Topic::Marketplace])
    }

    async fn offer(&self, id: &str, version: Option<&str>) -> Result<Offer> {
        let (index, services) = (self.index().await?, self.services());
        let release = index.plugin(id)?.release(version)?;
        let distribution = release.available()?;
        let download = ActiveDownload::begin(self, id);
        let read: ReadPackage = match (distribution.address.clone(), distribution.sha256.clone()) {
            (Address::File(folder), None) => {
                Box::new(move |limits| Package::from_path(&folder, limits))
            }
            (address, sha256) => {
                let (most, progress) = (services.limits.zip_bytes, Some(download.reporter()));
                let ((zip, _), id) = (self.fetch(&address, most, progress).await?, id.to_owned());
                Box::new(move |limits| {
                    check_sha256(&zip, &sha256.unwrap_or_default())?;
                    Package::from_named_zip(zip, Some(&id), limits)
                })
            }
        };
        let label = Some(self.label());
        let offer = services.blocking(|it| make_offer(it, read(&it.limits)?, label)).await?;
        let package = &offer.preview.package;
        if package.id != id || !release.has_version(&package.version) {
            let (listed, other, version) = (&release.version, &package.id, quote(&package.version));
            return Err(error!(
                PackageMismatch,
                "the marketplace lists {id} {listed}, but the package is {other} {version}"
            ));
        }
        Ok(offer)
    }

    async fn index(&self) -> Result<Arc<MarketIndex>> {
        let kept = self.0.index.lock().clone();
        match kept {
            Some(index) => Ok(index),
            None => features::MARKETPLACE.run(self.read_index()).await,
        }
    }

    async fn read_index(&self) -> Result<Arc<MarketIndex>> {
        let read = async {
            let most = self.services().limits.response_bytes;
            let (bytes, base) = self.fetch(&self.0.source, most, None).await?;
            let parse =
                move |services: &Services| MarketIndex::parse(&bytes, &base, &services.limits);
            let index = Arc::new(self.services().blocking(parse).await?);
            let (read, label, key) = (Arc::clone(&index), self.label(), self.0.key.clone());
            let follow = move |registry: &Registry| {
                if let Some(key) = &key {
                    registry.require_signer(read.signer.as_ref(), key, &label)?;
                }
                registry.follow_index(&label, &read, key.is_some())
            };
            self.0.runtime.change_blocks(Box::new(follow)).await.map(|()| index)
        };
        let index = read.await.map_err(|cause| cause.during("the marketplace"))?;
        *self.0.index.lock() = Some(Arc::clone(&index));
        self.notify();
        Ok(index)
    }

    /// Gives the bytes, and where any redirects led. Only a package has `progress`, and gets the
    /// longer time.
    async fn fetch(
        &self,
        address: &Address,
        most_bytes: u64,
        progress: Option<Progress>,
    ) -> Result<(Vec<u8>, Address)> {
        let url = match address {
            Address::Web(url) => url,
            Address::File(path) => {
                let path = path.clone();
                let bytes = executor::blocking(move || read_file(&path, most_bytes));
                return Ok((bytes.await?, address.clone()));
            }
        };
        let (runtime, limits) = (&self.0.runtime, &self.services().limits);
        let download = Download {
            url,
            index: match &self.0.source {
                Address::Web(index) => Some(index),
                Address::File(_) => None,
            },
            most_bytes,
            timeout: progress
                .as_ref()
                .map_or(limits::own_request_timeout(limits), |_| limits.download_timeout),
            progress,
        };
        let client = Client::new(&runtime.services.network, &runtime.services.hosts);
        let fetched = runtime.until_closed(download.run(client)).await?;
        Ok((fetched.response.body, Address::Web(fetched.url)))
    }

    pub(super) fn carpel(&self) -> Carpel {
        Carpel(Arc::clone(&self.0.runtime))
    }

    pub(super) fn label(&self) -> String {
        self.0.source.label()
    }

    pub(super) fn is_read(&self) -> bool {
        self.0.index.lock().is_some()
    }

    pub(super) fn notify(&self) {
        self.services().observers.notify(&Topic::Marketplace);
    }

    fn services(&self) -> &Arc<Services> {
        &self.0.runtime.services
    }
}

fn check_sha256(zip: &[u8], listed: &str) -> Result<()> {
    let found = hex(&Sha256::digest(zip));
    if found != listed {
        return Err(error!(
            PackageMismatch,
            "the package's SHA-256 is {found}, but the marketplace lists {listed}"
        ));
    }
    Ok(())
}

fn read_file(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    let (shown, mut bytes) = (path.display(), Vec::new());
    // Opening a pipe would wait for ever.
    if !path.is_file() {
        return Err(error!(InvalidInput, "there is no file {shown}"));
    }
    File::open(path)
        .and_then(|file| file.take(most_bytes.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| error!(InvalidInput, "cannot read {shown}: {cause}"))?;
    if bytes.len() as u64 > most_bytes {
        let limit = limits::size(most_bytes);
        return Err(error!(LimitExceeded, "{shown} is larger than the limit of {limit}"));
    }
    Ok(bytes)
}
