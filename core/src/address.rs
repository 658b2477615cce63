//! Which addresses belong to the device or its local network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// Whether a normalised host is a private address, or a name that always means this device.
pub(crate) fn is_private_host(host: &str) -> bool {
    is_localhost(host) || literal(host).is_some_and(is_private)
}

pub(crate) fn is_localhost(host: &str) -> bool {
    host == "localhost" || host.ends_with(".localhost")
}

pub(crate) fn literal(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Whether a public name may lead to the address. Clash-style VPNs answer from 198.18.0.0/15.
pub(crate) fn is_acceptable_from_dns(address: IpAddr) -> bool {
    !is_private(address) || matches!(address, IpAddr::V4(v4) if is_benchmarking(v4))
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(v4) => is_private_v4(v4),
        IpAddr::V6(v6) => embedded_v4(v6).map_or_else(|| !is_global_v6(v6), is_private_v4),
    }
}

fn is_private_v4(address: Ipv4Addr) -> bool {
    address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || is_benchmarking(address)
        // "This network", carrier-grade NAT, protocol assignments, multicast and reserved.
        || matches!(
            address.octets(),
            [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [224..=255, ..]
        )
}

fn is_benchmarking(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [198, 18 | 19, ..])
}

/// All public addresses come from 2000::/3.
fn is_global_v6(address: Ipv6Addr) -> bool {
    address.segments()[0] >> 13 == 1
}

/// The IPv4 address that a mapped, NAT64 or 6to4 address stands for.
fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let (high, low) = match address.segments() {
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => (high, low),
        _ => return None,
    };
    Some(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_addresses_are_private_in_every_spelling() {
        let hosts = "localhost a.localhost 127.9.9.9 0.0.0.0 10.0.0.1 172.31.0.1 192.168.1.1 \
                     169.254.0.1 100.64.0.1 198.18.0.1 224.0.0.1 255.255.255.255 [::] [::1] \
                     [fe80::1] [fd00::1] [::ffff:7f00:1] [64:ff9b::a00:1] [2002:c0a8:101::]";
        for host in hosts.split_whitespace() {
            assert!(is_private_host(host), "{host}");
        }
    }

    #[test]
    fn other_hosts_are_public() {
        let hosts = "localhost.example 203.0.113.1 172.32.0.1 [2001:db8::1] [64:ff9b::cb00:7101]";
        for host in hosts.split_whitespace() {
            assert!(!is_private_host(host), "{host}");
        }
    }

    #[test]
    fn a_vpns_stand_in_range_is_accepted_from_dns() {
        assert!(is_acceptable_from_dns([198, 19, 0, 7].into()));
        assert!(!is_acceptable_from_dns([192, 168, 0, 7].into()));
    }
}
