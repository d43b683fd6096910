//! How large a property may be. `docs/limits.md` states each of these.

pub const FILE_BYTES: usize = 1 << 20;
pub const TOKENS: usize = 100_000;
/// Between one `;` or brace and the next. It bounds the parser's search for a place to resume.
pub const STATEMENT_TOKENS: usize = 5_000;
/// Of expressions, and of statements. Every later pass recurses this deep.
pub const NESTING: u32 = 128;
pub const LIST_CAPACITY: u32 = 256;
pub const SENSOR_CELLS: u32 = 1 << 20;
/// Operations, with every loop unrolled.
pub const UNROLLED_SIZE: u64 = 200_000;
/// The length assumed for `T[]` in that count, since the network is not known yet.
pub const ASSUMED_HOPS: u32 = 8;
/// That one property file imports, directly or not.
pub const IMPORTS: usize = 64;
/// Of properties, in one file.
pub const USES: usize = 256;
/// Shown for one file.
pub const DIAGNOSTICS: usize = 100;
