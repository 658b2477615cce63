//! Masks secrets in what a plugin logs or throws.

pub(super) const MASK: &str = "********";
/// Masking anything shorter would garble ordinary text, and so give the secret away.
const SHORTEST_SECRET: usize = 4;

/// Every spelling of every secret, longest first.
#[derive(Default)]
pub(crate) struct Redactor(Vec<String>);

impl Redactor {
    pub(crate) fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut redactor = Self::default();
        redactor.add(secrets);
        redactor
    }

    pub(crate) fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        let spellings = &mut self.0;
        for secret in secrets {
            let secret = without_scheme(secret.trim());
            if secret.len() < SHORTEST_SECRET {
                continue;
            }
            let json = serde_json::Value::from(secret).to_string();
            let in_json = json.strip_prefix('"').and_then(|s| s.strip_suffix('"'));
            spellings.extend(in_json.map(str::to_owned));
            // A host name is lowercase, whatever was put into it.
            let in_host = secret.to_ascii_lowercase();
            spellings.extend([as_uri_component(secret), in_host, secret.to_owned()]);
        }
        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        spellings.dedup();
    }

    pub(crate) fn apply(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }
}

/// People paste `Bearer KEY`, and plugins take the key out of it.
fn without_scheme(secret: &str) -> &str {
    match secret.split_once(' ') {
        Some((scheme, key))
            if scheme.eq_ignore_ascii_case("bearer") && key.trim().len() >= SHORTEST_SECRET =>
        {
            key.trim()
        }
        _ => secret,
    }
}

/// The secret as `encodeURIComponent` writes it.
fn as_uri_component(secret: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b'!')
        .remove(b'~')
        .remove(b'*')
        .remove(b'\'')
        .remove(b'(')
        .remove(b')');
    utf8_percent_encode(secret, ESCAPED).to_string()
}
