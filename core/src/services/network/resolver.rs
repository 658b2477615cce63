//! Keeps public names from leading to private addresses.
//!
//! The check is in the resolver, so the address that was checked is the one that is connected to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use crate::address;
use crate::registry::principal::host_not_allowed;

#[derive(Debug)]
pub(super) struct PublicOnly<R> {
    pub dns: R,
    /// The app chose its proxy, which may well be local. Behind it, names are not resolved here.
    pub proxy: Option<Uri>,
}

impl<R: Resolver> Resolver for PublicOnly<R> {
    fn resolve(
        &self,
        uri: &Uri,
        config: &Config,
        timeout: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let host = uri.host().unwrap_or_default().trim_end_matches('.');
        let is_proxy = self.proxy.as_ref().is_some_and(|p| p.authority() == uri.authority());
        // An address that is written out has been checked against the grants as it is.
        if is_proxy || address::literal(host).is_some() {
            return self.dns.resolve(uri, config, timeout);
        }
        let mut addresses = self.empty();
        if address::is_localhost(host) {
            let is_secure = uri.scheme_str() == Some("https");
            let port = uri.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
            for loopback in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
                addresses.push(SocketAddr::new(loopback, port));
            }
            return Ok(addresses);
        }
        for found in &self.dns.resolve(uri, config, timeout)? {
            if address::is_acceptable_from_dns(found.ip()) {
                addresses.push(*found);
            }
        }
        if addresses.is_empty() {
            let refusal = host_not_allowed(host, "the name leads to a private address");
            return Err(ureq::Error::Other(refusal.into()));
        }
        Ok(addresses)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::net::TcpListener;
    use std::time::Duration;

    use ureq::Agent;

    use super::super::connector::connector;
    use super::*;

    /// Answers every name with these addresses.
    #[derive(Debug)]
    pub(crate) struct Fixed(pub Vec<SocketAddr>);

    impl Resolver for Fixed {
        fn resolve(
            &self,
            _: &Uri,
            _: &Config,
            _: NextTimeout,
        ) -> Result<ResolvedSocketAddrs, ureq::Error> {
            let mut addresses = self.empty();
            self.0.iter().for_each(|address| addresses.push(*address));
            Ok(addresses)
        }
    }

    fn guarded(answers: &[SocketAddr]) -> PublicOnly<Fixed> {
        PublicOnly { dns: Fixed(answers.to_vec()), proxy: None }
    }

    #[test]
    fn a_public_name_for_loopback_is_never_connected_to() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let config =
            Agent::config_builder().proxy(None).timeout_global(Some(Duration::from_secs(5)));
        let resolver = guarded(&[listener.local_addr().unwrap()]);
        let agent = Agent::with_parts(config.build(), connector(), resolver);

        let failure = agent.get("http://public.test/").call().unwrap_err();

        let failure = super::super::built_in::explain(failure, "public.test");
        assert_eq!(failure.code(), "host_not_allowed");
        assert!(failure.reason().starts_with("Host not allowed: public.test"));
        assert!(listener.accept().is_err());
    }

    #[test]
    fn a_mixed_answer_keeps_only_its_public_addresses() {
        let answers = ["127.0.0.1:80", "203.0.113.5:80"].map(|text| text.parse().unwrap());
        let timeout = NextTimeout::default();
        let uri = Uri::from_static("http://public.test/");
        let kept = guarded(&answers).resolve(&uri, &Config::default(), timeout);
        assert_eq!(kept.unwrap()[..], answers[1..]);
    }
}
