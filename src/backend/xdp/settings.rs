//! The one row of `tpc_settings`, as far as a control plane reads it.

use crate::backend::Rollout;
use crate::report::{Layout, Number};

pub const SETTINGS_MAP: &str = "tpc_settings";

/// The words that start the row. A rollout for each property follows, then a stamp for each code book.
pub(super) const FIRST_SETTINGS: [&str; 5] =
    ["version", "build", "switch_id", "report_ns", "leaf_checks"];
const VERSION: usize = 0;
const BUILD: usize = 1;
const SWITCH_ID: usize = 2;
const LEAF_CHECKS: usize = 4;

const CRC32: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

/// The row's words, as they are in a file or in the kernel. Those that it lacks are zero.
#[derive(Debug, Clone, Default)]
pub struct Settings(pub Vec<u64>);

impl Settings {
    /// A row that is not yet sealed, and that lacks the words of the statics.
    pub(super) fn start(
        layout: &Layout,
        switch_id: u16,
        report_rate: Option<u32>,
        rollouts: impl Iterator<Item = Rollout>,
    ) -> Settings {
        let report_ns = report_rate.map_or(0, |rate| 1_000_000_000 / u64::from(rate));
        let first = [0, layout.build.into(), switch_id.into(), report_ns, 0].into_iter();
        let stamps = layout.codes.values().map(|book| stamp(book));
        Settings(first.chain(rollouts.map(|it| it as u64)).chain(stamps).collect())
    }

    /// Sets the version from all that cannot change in place: the `rest` of the checker, and the row
    /// but for its rollouts, its limit on reports and `leaf_checks`.
    pub(super) fn seal(&mut self, properties: usize, rest: &str) {
        let (first, last) = (&self.0[..=SWITCH_ID], &self.0[FIRST_SETTINGS.len() + properties..]);
        const CRC64: crc::Crc<u64> = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        // Zero means that nothing is loaded.
        self.0[VERSION] = CRC64.checksum(format!("{first:?}{last:?}{rest}").as_bytes()) | 1;
    }

    fn word(&self, at: usize) -> u64 {
        self.0.get(at).copied().unwrap_or(0)
    }

    /// Equal in two checkers if writing this row turns the one into the other.
    pub fn version(&self) -> u64 {
        self.word(VERSION)
    }

    /// The rest of the row means something only to a manifest of the same build.
    pub fn is_of(&self, layout: &Layout) -> bool {
        self.version() != 0 && self.word(BUILD) == u64::from(layout.build)
    }

    /// The row that a checker is left with once it is off its interface on purpose. It tells
    /// `deploy --follow`, which may hold the program, not to bring it back.
    pub fn retired(&self, has_successor: bool) -> Settings {
        let mut words = vec![0; self.0.len()];
        words.get_mut(BUILD).into_iter().for_each(|word| *word = has_successor.into());
        Settings(words)
    }

    pub fn was_replaced(&self) -> bool {
        *self == self.retired(true)
    }

    pub fn build(&self) -> u32 {
        self.word(BUILD) as u32
    }

    /// This row, for a host whose leaf may check a frame itself and send it with no hand-off.
    pub fn taking_checked_frames(mut self) -> Settings {
        self.0.get_mut(LEAF_CHECKS).into_iter().for_each(|word| *word = 1);
        self
    }

    pub fn switch_id(&self) -> u64 {
        self.word(SWITCH_ID)
    }

    pub fn rollout(&self, property: usize) -> Rollout {
        match self.word(FIRST_SETTINGS.len() + property) {
            0 => Rollout::Off,
            1 => Rollout::Monitor,
            _ => Rollout::Enforce,
        }
    }

    /// This row, with none of the first `properties` rollouts stricter than in `other`.
    pub fn softened_by(&self, other: &Settings, properties: usize) -> Settings {
        let mut softened = self.clone();
        let words = softened.0.iter_mut().enumerate().skip(FIRST_SETTINGS.len()).take(properties);
        words.for_each(|(at, word)| *word = other.word(at).min(*word));
        softened
    }

    /// Whether it was made with a code book that the layout's has not grown from.
    pub fn has_foreign_codes(&self, layout: &Layout, properties: usize) -> bool {
        layout.codes.values().zip(FIRST_SETTINGS.len() + properties..).any(|(book, at)| {
            let held = self.word(at);
            book.get(..(held >> 32) as usize).map(stamp) != Some(held)
        })
    }
}

impl PartialEq for Settings {
    fn eq(&self, other: &Settings) -> bool {
        (0..self.0.len().max(other.0.len())).all(|at| self.word(at) == other.word(at))
    }
}

/// A book's length, above its checksum.
fn stamp(book: &[Number]) -> u64 {
    let bytes: Vec<u8> = book.iter().flat_map(|value| value.0.to_be_bytes()).collect();
    (book.len() as u64) << 32 | u64::from(CRC32.checksum(&bytes))
}
