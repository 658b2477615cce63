//! The platform's way to read a PDF.

use super::interfaces;

interfaces! {
    /// Gets the text out of a PDF that is picked in a page's form, for example with PDFKit.
    trait PdfReader {
        /// The text of all the PDF's pages, in reading order.
        async fn text(&self, pdf: Vec<u8>) -> Result<String, HostError>;
    }
}
