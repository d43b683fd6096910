//! How a switch remembers what its codes stand for.
//!
//! Each code book leaves one entry in the egress port table, whose priority is the book's checksum.
//! The entry is for the drop port and repeats the table's default, so it changes no packet's fate.

use std::collections::HashSet;

use super::{Key, State};
use crate::network::entries::{ActionCall, Command, Entry, EntryAction, KeyMatch};
use crate::network::topology::MAX_PORT;
use crate::report::Number;
use crate::target::Manifest;

fn table(manifest: &Manifest) -> String {
    format!("{0}egress.{0}egress_ports", manifest.prefix)
}

fn drop_port() -> Vec<KeyMatch> {
    vec![KeyMatch::Range { low: (MAX_PORT + 1).into(), high: (MAX_PORT + 1).into() }]
}

pub(super) fn is_stamp(key: &Key) -> bool {
    key.fields == drop_port()
}

/// The checksum of the book as it was after each of its values, as a priority that any format holds.
fn history(name: &str, book: &[Number]) -> impl Iterator<Item = u32> {
    static CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);
    let mut digest = CRC32.digest();
    digest.update(name.as_bytes());
    book.iter().map(move |value| {
        digest.update(&value.0.to_be_bytes());
        (digest.clone().finalize() >> 2) + 1
    })
}

/// The entries to load with any that hold the manifest's codes.
pub fn stamps(manifest: &Manifest) -> impl Iterator<Item = Command> {
    manifest.report.codes.iter().map(|(name, book)| {
        let action = format!("{0}egress.{0}to_unknown", manifest.prefix);
        Command::TableAdd(Entry {
            table: table(manifest),
            keys: drop_port(),
            action: EntryAction::Direct(ActionCall { action, arguments: Vec::new() }),
            priority: Some(history(name, book).last().unwrap_or(1)),
        })
    })
}

/// Whether a switch was loaded from a code book that none of the manifest's has grown from.
pub fn has_foreign_codes(state: &State, manifest: &Manifest) -> bool {
    let books = manifest.report.codes.iter();
    let known: HashSet<u32> = books.flat_map(|(name, book)| history(name, book)).collect();
    let keys =
        state.tables.get(&table(manifest)).into_iter().flat_map(|table| table.entries.keys());
    keys.filter(|key| is_stamp(key)).filter_map(|key| key.priority).any(|it| !known.contains(&it))
}
