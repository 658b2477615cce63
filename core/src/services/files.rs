//! A plugin's own files. Every function here blocks on the disk.
//!
//! The paths that plugins see are virtual, since iOS moves an app's folders: `/data/…` is the
//! plugin's own folder and `/package/…` its code.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::{Access, Services};
use crate::error::{Result, error};
use crate::package::normalise_path;
use crate::registry::require_installed;
use crate::store::disk_error;

const DATA_ROOT: &str = "/data/";
pub(crate) const PACKAGE_ROOT: &str = "/package/";
const MOST_LEVELS: usize = 8;

/// A name or a `/data/…` path, as a path inside the data folder. Empty for the folder itself.
fn relative(path: &str) -> Result<String> {
    let refusal = |why| {
        let path: String = path.chars().take(200).collect();
        error!(InvalidInput, "the path {path:?} {why}")
    };
    normalise_path(path.strip_prefix(DATA_ROOT).unwrap_or(path)).map_err(refusal)
}

/// The folders that hold a path, from the innermost.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| path.split_at(end).0)
}

impl Services {
    /// The real path, which no plugin may see.
    fn file_path(&self, plugin: &str, path: &str) -> Result<PathBuf> {
        Ok(self.registry.data_folder(plugin).join(relative(path)?))
    }

    /// Replaces the file whole or not at all. Gives its `/data/…` path.
    pub(crate) fn file_write(&self, plugin: &str, path: &str, bytes: &[u8]) -> Result<String> {
        let (root, path) = (self.registry.data_folder(plugin), relative(path)?);
        let target = root.join(&path);
        if path.is_empty() || target.is_dir() {
            return Err(error!(InvalidInput, "{path:?} is a folder"));
        }
        if path.matches('/').count() > MOST_LEVELS {
            return Err(error!(LimitExceeded, "{path:?} is more than {MOST_LEVELS} folders deep"));
        }
        if let Some(file) = folders_of(&path).find(|folder| root.join(folder).is_file()) {
            return Err(error!(InvalidInput, "{file:?} is a file, and not a folder"));
        }
        let scratch = self.registry.scratch()?;
        let mut file = tempfile::NamedTempFile::new_in(&scratch).map_err(disk_error)?;
        file.write_all(bytes).and_then(|()| file.as_file().sync_all()).map_err(disk_error)?;
        // The transaction keeps other writers and a purge out.
        self.registry.store.write(|db| {
            require_installed(db, plugin)?;
            let old_size = fs::metadata(&target).map_or(0, |about| about.len());
            let new_entries = target.ancestors().take_while(|it| *it != root && !it.exists());
            let more_bytes = (bytes.len() as u64).saturating_sub(old_size);
            self.claim_room(&root, more_bytes, new_entries.count())?;
            fs::create_dir_all(target.parent().unwrap_or(&root)).map_err(disk_error)?;
            file.persist(&target).map_err(|failure| disk_error(failure.error))
        })?;
        Ok(format!("{DATA_ROOT}{path}"))
    }

    /// `None` if there is no such file.
    pub(crate) fn file_open(&self, plugin: &str, path: &str) -> Result<Option<fs::File>> {
        let path = self.file_path(plugin, path)?;
        path.is_file().then(|| fs::File::open(path)).transpose().map_err(disk_error)
    }

    /// Gives whether there was such a file. Folders that it leaves empty go too.
    pub(crate) fn file_delete(&self, plugin: &str, path: &str) -> Result<bool> {
        let (root, path) = (self.registry.data_folder(plugin), relative(path)?);
        let target = root.join(&path);
        // The transaction keeps out a writer that has just made one of the folders.
        self.registry.store.write(|_| {
            if !target.is_file() {
                return Ok(false);
            }
            fs::remove_file(&target).map_err(disk_error)?;
            _ = folders_of(&path).try_for_each(|folder| fs::remove_dir(root.join(folder)));
            Ok(true)
        })
    }

    /// The names in one folder, sorted.
    pub(crate) fn file_names(&self, plugin: &str, folder: &str) -> Result<Vec<String>> {
        let entries = fs::read_dir(self.file_path(plugin, folder)?).into_iter();
        let names = entries.flatten().flatten().map(|entry| entry.file_name());
        let mut names: Vec<_> = names.filter_map(|name| name.into_string().ok()).collect();
        names.sort();
        Ok(names)
    }

    /// Every file's path inside the data folder, with its size.
    pub(crate) fn files_of(&self, plugin: &str) -> Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        match list(&self.registry.data_folder(plugin), "", &mut files) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => Err(disk_error(cause)),
            _ => Ok(files),
        }
    }
}

fn list(folder: &Path, prefix: &str, files: &mut Vec<(String, u64)>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        // One that has just been deleted is simply not listed.
        match entry.metadata() {
            Ok(about) if about.is_dir() => list(&entry.path(), &format!("{path}/"), files)?,
            Ok(about) if about.is_file() => files.push((path, about.len())),
            _ => {}
        }
    }
    Ok(())
}

/// One of a plugin's files.
pub(crate) struct FileFacts {
    /// The real path, which no plugin may see.
    pub path: PathBuf,
    pub size: u64,
    pub media_type: &'static str,
}

pub(crate) fn media_type(name: &str) -> &'static str {
    mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream")
}

impl Access {
    pub(crate) fn describe_file(&self, virtual_path: &str) -> Result<FileFacts> {
        let path = self.existing_file(virtual_path)?;
        Ok(FileFacts {
            size: fs::metadata(&path).map_err(disk_error)?.len(),
            path,
            media_type: media_type(virtual_path),
        })
    }

    /// The real path of one of the plugin's files, for the app to open. A relative path is looked
    /// for in the data folder and then in the package.
    pub(super) fn existing_file(&self, path: &str) -> Result<PathBuf> {
        let in_data = self.services.file_path(self.id(), path);
        if let Some(file) = in_data.ok().filter(|file| file.is_file()) {
            return Ok(file);
        }
        let relative = path.strip_prefix("./").unwrap_or(path);
        let in_package = path.strip_prefix(PACKAGE_ROOT).unwrap_or(relative);
        if self.files.index.contains(in_package) {
            self.files.read(in_package)?;
            return Ok(self.files.folder.join(in_package));
        }
        Err(error!(InvalidInput, "{path:?} is not a file in the plugin's package or data folder"))
    }
}
