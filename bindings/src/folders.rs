//! The folders that HanaAgent plugins reach through `ctx.resources`.

use crate::callback_mark::call_in;
use crate::error::Result;
use crate::runtime::Carpel;

#[uniffi::export]
impl Carpel {
    /// Shares a folder with the plugins that have `resource.*` grants, in place of any of that name.
    /// The path is not stored, so mount it again each time that you open the store. It must neither
    /// hold the store nor lie inside it.
    #[uniffi::method(default(read_only = false))]
    async fn mount_folder(&self, name: String, path: String, read_only: bool) -> Result<()> {
        call_in(self.0.mount_folder(&name, path, read_only)).await
    }

    /// Stops sharing a folder. Work that has begun in it may finish.
    fn unmount_folder(&self, name: String) {
        self.0.unmount_folder(&name);
    }

    /// Reports a written or deleted path in a mounted folder to the plugins that watch it. Carpel
    /// itself sees only the changes that plugins make.
    async fn report_folder_change(&self, name: String, path: String) -> Result<()> {
        call_in(self.0.report_folder_change(&name, &path)).await
    }
}
