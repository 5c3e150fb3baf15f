//! When a fork must ask a person before a new write, and which recorded results are out of date.
//!
//! Say the origin charged and refunded an order, and the fork reuses the charge and is about to ship.
//! The refund is an *open write*: one that the fork has neither reused nor made anew.

use super::footprint::{Footprint, Write, item_hash};
use super::paths::{Paths, place_of};
use flowgraph::Text;
use flowgraph_machine::machine::Machine;
use std::collections::{BTreeMap, BTreeSet};

/// Of each list of open writes, so many of the oldest are looked at.
const LOOKED_AT: usize = 64;

/// Why a person is asked. Each has the address of a write of the origin.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Reason {
    #[error("The run that this one repairs made a write at `{0}`, which this one leaves out.")]
    LeftOut(Text),
    #[error(
        "The run that this one repairs made a like call at `{0}`, which may have taken effect."
    )]
    InDoubt(Text),
    #[error(
        "The run that this one repairs made a like call at `{0}`, and this run has since read anew what that may have changed."
    )]
    Reread(Text),
    #[error(
        "The run that this one repairs ran this script at `{0}`, before a write that this one has made."
    )]
    OutOfDate(Text),
}

struct OpenWrite {
    address: Text,
    write: Write,
}

flowgraph_machine::saved!(struct OpenWrite { address, write });

#[derive(Default)]
pub(super) struct Caution {
    /// By the number of its entry.
    open: BTreeMap<usize, OpenWrite>,
    /// Those numbers, by place and by item.
    by_place: foldhash::HashMap<Text, BTreeSet<usize>>,
    by_item: foldhash::HashMap<Text, BTreeSet<usize>>,
    /// The numbers of those that are in doubt.
    doubtful: BTreeSet<usize>,
    paths: Paths,
    /// Whether the fork has made a read behind a write of its own.
    has_reread: bool,
}

flowgraph_machine::saved!(struct Caution { open, by_place, by_item, doubtful, paths, has_reread });

fn oldest<'a>(
    open: &'a BTreeMap<usize, OpenWrite>,
    entries: Option<&'a BTreeSet<usize>>,
) -> impl Iterator<Item = (usize, &'a OpenWrite)> + Clone {
    entries
        .into_iter()
        .flatten()
        .take(LOOKED_AT)
        .filter_map(|entry| Some((*entry, open.get(entry)?)))
}

impl Caution {
    pub(super) fn add(&mut self, entry: usize, address: &Text, write: &Write, is_doubtful: bool) {
        self.by_place.entry(place_of(address).into()).or_default().insert(entry);
        self.doubtful.extend(is_doubtful.then_some(entry));
        self.by_item.entry(write.item.clone()).or_default().insert(entry);
        self.open.insert(entry, OpenWrite { address: address.clone(), write: write.clone() });
    }

    pub(super) fn remove(&mut self, entry: usize) {
        let Some(open) = self.open.remove(&entry) else { return };
        self.doubtful.remove(&entry);
        let lists = [
            self.by_place.get_mut(place_of(&open.address)),
            self.by_item.get_mut(&open.write.item),
        ];
        for entries in lists.into_iter().flatten() {
            entries.remove(&entry);
        }
    }

    /// The open write that a new one at this address is a changed form of: that of the same node
    /// in the same pass, for the same item or else at the same address.
    fn earlier_form(&self, address: &str, write: &Write) -> Option<(usize, &OpenWrite)> {
        let place = place_of(address);
        let same_item = oldest(&self.open, self.by_item.get(&write.item));
        let same_item = same_item.filter(|(_, open)| place_of(&open.address) == place);
        let same_address = oldest(&self.open, self.by_place.get(place));
        let all = same_item.chain(same_address.filter(|(_, open)| open.address == address));
        all.clone()
            .find(|(_, open)| open.write.target == write.target)
            .or_else(|| all.into_iter().find(|(_, open)| open.address == address))
    }

    /// Takes note of a call that the fork makes anew.
    pub(super) fn note_new(&mut self, address: &str, footprint: &Footprint, fork: &Machine) {
        match footprint {
            Footprint::Read => {
                self.has_reread = self.has_reread || self.is_behind_a_write(address, fork)
            }
            Footprint::Write(write) => {
                // Items may have shifted, so only the same item settles a doubt.
                if let Some((entry, earlier)) = self.earlier_form(address, write)
                    && (earlier.write.item == write.item || !self.doubtful.contains(&entry))
                {
                    self.remove(entry);
                }
                self.paths.note_write(address);
            }
        }
    }

    pub(super) fn has_written(&self) -> bool {
        self.paths.has_writes()
    }

    pub(super) fn is_behind_a_write(&mut self, address: &str, fork: &Machine) -> bool {
        self.paths.is_behind_a_write(fork.flow().tables(), address)
    }

    /// Why the fork must ask before this write, if it must.
    pub(super) fn reason_to_ask(
        &mut self,
        address: &str,
        write: &Write,
        fork: &Machine,
    ) -> Option<Reason> {
        let mut doubts = oldest(&self.open, Some(&self.doubtful)).map(|(_, doubt)| doubt);
        let is_alike = |doubt: &&OpenWrite| {
            doubt.write.target == write.target || place_of(&doubt.address) == place_of(address)
        };
        if let Some(doubt) = doubts.find(is_alike) {
            return Some(Reason::InDoubt(doubt.address.clone()));
        }
        drop(doubts);
        let is_out_of_date = write.is_script && self.is_behind_a_write(address, fork);
        let earlier = self.earlier_form(address, write).map(|(_, earlier)| earlier);
        match earlier.map(|earlier| (earlier, earlier.address.clone())) {
            Some((earlier, at)) if earlier.write.target != write.target => {
                Some(Reason::LeftOut(at))
            }
            Some((_, at)) if is_out_of_date => Some(Reason::OutOfDate(at)),
            Some((_, at)) if self.has_reread => Some(Reason::Reread(at)),
            _ => self.left_out(address, fork).map(Reason::LeftOut),
        }
    }

    /// An open write that the fork can no longer come to, that it would come to only if this write
    /// failed, or whose node no longer has its item.
    fn left_out(&mut self, address: &str, fork: &Machine) -> Option<Text> {
        let is_left = |open: &&OpenWrite| {
            let lacks_its_item = || {
                fork.has_input(&open.address, |item| item_hash(item) == open.write.item)
                    == Some(false)
            };
            !fork.can_come_to(&open.address)
                || self.paths.is_on_error_path(fork.flow().tables(), address, &open.address)
                || place_of(&open.address) != place_of(address) && lacks_its_item()
        };
        self.open.values().take(LOOKED_AT).find(is_left).map(|open| open.address.clone())
    }
}
