//! The interface through which a form's `file` field takes a PDF.

use async_trait::async_trait;

use super::HostResult;

/// Gets the text out of a PDF. Without it, a form refuses PDFs and says why.
#[async_trait]
pub trait PdfReader: Send + Sync {
    /// The text of all the PDF's pages, in reading order.
    async fn text(&self, pdf: Vec<u8>) -> HostResult<String>;
}
