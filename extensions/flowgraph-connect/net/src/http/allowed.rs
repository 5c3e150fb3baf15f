//! One entry of the list of allowed hosts.

use std::net::{IpAddr, Ipv6Addr};
use url::{Host, Url};

#[derive(Clone, Debug)]
pub(super) struct Allowed {
    host: Host,
    /// None stands for every port.
    pub(super) port: Option<u16>,
}

impl Allowed {
    pub(super) fn parse(entry: &str) -> Option<Self> {
        if let Ok(address) = entry.parse::<Ipv6Addr>() {
            return Some(Self { host: Host::Ipv6(address), port: None });
        }
        let (host, port) = match entry.rsplit_once(':') {
            Some((host, port)) if !entry.ends_with(']') => (host, Some(port.parse().ok()?)),
            _ => (entry, None),
        };
        // `*` is legal in a name, but such an entry is meant as a wildcard and would match nothing.
        let host = Host::parse(host).ok().filter(|_| !host.contains(['*', ',']))?;
        Some(Self { host, port })
    }

    /// Whether the URL spells out this very host. No name is looked up.
    pub(super) fn is_named_by(&self, url: &Url) -> bool {
        let same_host = match (&self.host, url.host()) {
            (Host::Domain(own), Some(Host::Domain(name))) => {
                name.trim_end_matches('.') == own.trim_end_matches('.')
            }
            (own, Some(other)) => *own == other.to_owned(),
            (_, None) => false,
        };
        same_host && (self.port.is_none() || self.port == url.port_or_known_default())
    }

    pub(super) fn covers(&self, name: Option<&str>, address: IpAddr, port: Option<u16>) -> bool {
        let same_host = match &self.host {
            Host::Domain(own) => {
                name.is_some_and(|name| name.trim_end_matches('.') == own.trim_end_matches('.'))
            }
            Host::Ipv4(own) => *own == address.to_canonical(),
            Host::Ipv6(own) => own.to_canonical() == address.to_canonical(),
        };
        same_host && (self.port.is_none() || self.port == port)
    }
}

/// Whether [`allow_host`](super::HttpClientBuilder::allow_host) takes this entry.
pub fn is_host_to_allow(entry: &str) -> bool {
    Allowed::parse(entry).is_some()
}
