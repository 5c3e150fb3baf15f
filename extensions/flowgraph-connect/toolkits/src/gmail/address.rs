//! Reads one recipient. It is strict, so that data cannot add a recipient or a header.

use mail_builder::headers::address::Address;
use url::Host;

/// For a name and an address together, in bytes.
const LONGEST: usize = 500;
/// RFC 5321, section 4.5.3.1.
const LONGEST_ADDRESS: usize = 254;

/// `ann@example.com` or `Ann <ann@example.com>`.
pub(super) fn parse(text: &str) -> Option<Address<'static>> {
    // A reader would take `=?` for the start of an encoded word, and decode it to anything.
    if text.len() > LONGEST || !is_one_line(text) || text.contains("=?") {
        return None;
    }
    let (name, address) = match text.trim().strip_suffix('>') {
        Some(rest) => rest.split_once('<')?,
        None => ("", text),
    };
    let name = name.trim();
    let name = match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(quoted) => quoted,
        // `a@example.com, Bo <b@example.com>` is meant as two recipients.
        None if name.contains(['@', '>']) => return None,
        None => name,
    };
    let name = Some(name.to_owned()).filter(|name| !name.is_empty());
    Some(Address::new_address(name, ascii_address(address.trim())?))
}

pub(super) fn is_one_line(text: &str) -> bool {
    !text.contains(|next: char| next.is_control() || matches!(next, '\u{2028}' | '\u{2029}'))
}

/// A domain that is not ASCII becomes Punycode.
fn ascii_address(address: &str) -> Option<String> {
    let (local, domain) = address.split_once('@').filter(|(_, domain)| !domain.contains('%'))?;
    let Host::Domain(domain) = Host::parse(domain).ok()? else { return None };
    let is_dotted = |text: &str, signs: &str| {
        let is_legal = |next: char| next.is_ascii_alphanumeric() || signs.contains(next);
        text.split('.').all(|part| !part.is_empty() && part.chars().all(is_legal))
    };
    let valid = is_dotted(local, "!#$%&'*+-/=?^_`{|}~") && is_dotted(&domain, "-");
    Some(format!("{local}@{domain}")).filter(|address| valid && address.len() <= LONGEST_ADDRESS)
}
