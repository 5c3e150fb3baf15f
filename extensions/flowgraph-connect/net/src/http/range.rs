//! Which addresses are not on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// The name of the range that holds `address`, or none if it is public.
pub(super) fn special(address: IpAddr) -> Option<&'static str> {
    match address {
        IpAddr::V4(address) => special_v4(address),
        IpAddr::V6(address) => special_v6(address),
    }
}

fn special_v4(address: Ipv4Addr) -> Option<&'static str> {
    Some(match address.octets() {
        [0, ..] => "unspecified",
        [127, ..] => "loopback",
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => "private",
        [169, 254, ..] => "link-local",
        [100, 64..=127, ..] => "carrier-grade NAT",
        [224..=239, ..] => "multicast",
        [192, 0, 0 | 2, _] | [192, 88, 99, _] | [198, 18 | 19, ..] => "reserved",
        [198, 51, 100, _] | [203, 0, 113, _] | [240..=255, ..] => "reserved",
        // Azure serves each machine's own platform services at this public address.
        [168, 63, 129, 16] => "reserved",
        _ => return None,
    })
}

fn special_v6(address: Ipv6Addr) -> Option<&'static str> {
    Some(match address.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0] => "unspecified",
        [0, 0, 0, 0, 0, 0, 0, 1] => "loopback",
        // IPv4-mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => {
            return special_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
        }
        [0xfc00..=0xfdff, ..] => "unique-local",
        [0xfe80..=0xfebf, ..] => "link-local",
        [0xff00..=0xffff, ..] => "multicast",
        // Protocol assignments, Teredo among them, and the two documentation ranges.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => "reserved",
        [0x2000..=0x3fff, ..] => return None,
        _ => "reserved",
    })
}

#[cfg(test)]
mod tests {
    use super::special;

    fn all(range: Option<&str>, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(special(address.parse().unwrap()), range, "{address}");
        }
    }

    #[test]
    fn special_ranges_are_named() {
        all(Some("unspecified"), "0.0.0.0 0.255.255.255 ::");
        all(Some("loopback"), "127.0.0.1 127.255.255.255 ::1");
        all(Some("private"), "10.0.0.0 172.16.0.0 172.31.255.255 192.168.255.255");
        all(Some("link-local"), "169.254.0.1 fe80::1 febf::1");
        all(Some("carrier-grade NAT"), "100.64.0.0 100.127.255.255");
        all(Some("multicast"), "224.0.0.1 239.255.255.255 ff02::1");
        all(Some("unique-local"), "fc00::1 fdff::1");
        all(Some("reserved"), "192.0.0.1 192.0.2.1 198.19.0.1 198.51.100.1 203.0.113.1 240.0.0.0");
        all(Some("reserved"), "255.255.255.255 2001::1 2001:db8::1 3fff::1 fec0::1 100::1");
    }

    #[test]
    fn ipv4_inside_ipv6_is_seen() {
        all(Some("loopback"), "::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::");
        all(Some("private"), "::ffff:10.0.0.1 64:ff9b::c0a8:1 2002:ac10:1::1");
        all(Some("reserved"), "::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::a00:1");
        all(None, "::ffff:11.0.0.1 64:ff9b::b00:1 2002:b00:1::");
    }

    #[test]
    fn neighbours_of_special_ranges_are_public() {
        all(None, "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0");
        all(None, "172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0 223.255.255.255");
        all(None, "2001:200::1 2600::1");
    }
}
