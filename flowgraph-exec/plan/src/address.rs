//! Reading an address, such as `each.2:send.0`. A node's id has neither `.` nor `:`.

/// The address of the node that a call or a pass belongs to: `each.2:send`.
pub fn node_address(address: &str) -> &str {
    let last = address.rfind(':').map_or(0, |colon| colon + 1);
    &address[..address[last..].find('.').map_or(address.len(), |dot| last + dot)]
}

/// The id of that node: `send`.
pub fn node_id(address: &str) -> &str {
    node_address(address).rsplit(':').next().unwrap_or_default()
}

/// The address of the loop or sub-flow around it: `each`.
pub fn enclosing_node(address: &str) -> Option<&str> {
    address.rsplit_once(':').map(|(outer, _)| node_address(outer))
}

/// Whether the address is of the node with this id, or of something inside that node.
pub fn is_within(address: &str, id: &str) -> bool {
    address.split(':').any(|part| node_id(part) == id)
}
