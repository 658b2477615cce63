//! Host names as manifests and grants write them.

use url::{Host, Url};

pub(crate) const ANY_HOST: &str = "*";

/// A URL's host in the form that patterns are compared with.
pub(crate) fn host_of(url: &Url) -> Option<String> {
    let host = url.host_str()?.trim_end_matches('.');
    (!host.is_empty()).then(|| host.to_owned())
}

/// Reduces what people write for a host (a URL, a port, capitals, `*.name`, a bare IPv6 address)
/// to `*` or a lowercase ASCII name or address.
pub(crate) fn normalise(written: &str) -> Option<String> {
    let written = written.trim();
    if written == ANY_HOST {
        return Some(ANY_HOST.to_owned());
    }
    if let Ok(address) = written.parse() {
        return Some(Host::<String>::Ipv6(address).to_string());
    }
    let authority = written.split_once("://").map_or(written, |(_, rest)| rest);
    let authority = authority.strip_prefix("*.").unwrap_or(authority);
    let url = Url::parse(&format!("http://{authority}")).ok()?;
    // `trusted.example@other.example` must not read as the first name.
    if !url.username().is_empty() || url.password().is_some() {
        return None;
    }
    let is_name_part = |label: &str| {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        !label.is_empty() && label.bytes().all(allowed)
    };
    host_of(&url).filter(|host| url.domain().is_none() || host.split('.').all(is_name_part))
}

/// Whether a normalised pattern covers a normalised host: itself, its subdomains, or all for `*`.
pub(crate) fn covers(pattern: &str, host: &str) -> bool {
    pattern == ANY_HOST
        || host.strip_suffix(pattern).is_some_and(|front| front.is_empty() || front.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_accepted_pattern_has_one_spelling_and_is_the_host_of_its_own_url(
            written in r"(https://|\*\.)?(a|B|例|ß|。|xn--|0x7f|1|\.|\.|-|_|\*|:|::|\[|\]|@|/|%2e| ){1,6}"
        ) {
            if let Some(pattern) = normalise(&written).filter(|pattern| pattern != ANY_HOST) {
                prop_assert_eq!(normalise(&pattern), Some(pattern.clone()));
                let url = Url::parse(&format!("https://{pattern}/")).unwrap();
                prop_assert_eq!(host_of(&url), Some(pattern));
            }
        }
    }

    #[test]
    fn written_forms_become_one_name() {
        for (written, expected) in [
            (" API.Example.com. ", "api.example.com"),
            ("https://api.example.com:8443/v1", "api.example.com"),
            ("*.example.com", "example.com"),
            ("例子.example", "xn--fsqu00a.example"),
            ("0x7f.1", "127.0.0.1"),
            ("::1", "[::1]"),
            ("[0:0::1]:80", "[::1]"),
        ] {
            assert_eq!(normalise(written).as_deref(), Some(expected), "{written}");
        }
    }

    #[test]
    fn what_names_no_single_host_is_refused() {
        for written in ["", ".", "a b", "a.example@b.example", "api.*.com", "a,b", "*.*"] {
            assert_eq!(normalise(written), None, "{written}");
        }
    }

    #[test]
    fn a_pattern_covers_subdomains_at_a_dot_only() {
        assert!(covers("example.com", "example.com"));
        assert!(covers("example.com", "a.b.example.com"));
        assert!(!covers("example.com", "badexample.com"));
        assert!(!covers("example.com", "example.com.other.example"));
        assert!(!covers("a.example.com", "example.com"));
    }
}
