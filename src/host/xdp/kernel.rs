//! Programs and their maps in the kernel.

use std::error::Error;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use aya::maps::{Array, Map, MapData, MapError, MapInfo, RingBuf};
use aya::programs::{self, ProgramError, ProgramFd, ProgramInfo, TestRun, TestRunOptions, Xdp};
use aya::{Ebpf, EbpfLoader};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::Run;
use crate::backend::xdp::{Entries, SETTINGS_MAP, Settings};
use crate::host::control::DeviceResult;

const ENTRY_POINT: &str = "tpc_check";
const COUNTS_MAP: &str = "tpc_fired";
const REPORTS_MAP: &str = "tpc_reports";
const LOST_MAP: &str = "tpc_lost";

/// An error and its causes, as one line.
pub(super) fn explain(error: &(dyn Error + 'static)) -> String {
    let mut parts: Vec<String> = Vec::new();
    for cause in std::iter::successors(Some(error), |&it| it.source()) {
        let kind = cause.downcast_ref::<io::Error>().map(io::Error::kind);
        if kind == Some(io::ErrorKind::PermissionDenied) {
            return "it needs root, outside any user namespace".to_owned();
        }
        parts.push(cause.to_string());
    }
    parts.dedup();
    parts.join(": ")
}

fn plainly<T>(result: Result<T, impl Error + 'static>) -> DeviceResult<T> {
    result.map_err(|error| explain(&error))
}

/// Calls `$function::<N>`, since aya takes a row's length from its type. Rows are padded to these.
macro_rules! by_row_words {
    ($words:expr, $function:ident $arguments:tt) => {
        by_row_words!($words, $function $arguments, 1 2 4 8 16 32 64 128 256 512 1024 2048 4096)
    };
    ($words:expr, $function:ident $arguments:tt, $($length:literal)*) => {
        match $words {
            $($length => plainly($function::<$length> $arguments),)*
            other => Err(format!("a map has rows of {other} words")),
        }
    };
}

/// An array whose rows are 64-bit words.
struct Rows {
    map: Map,
    words: usize,
    length: u32,
}

impl Rows {
    fn new(map: Map) -> DeviceResult<Rows> {
        let Map::Array(data) = &map else { return Err("a map is not an array".to_owned()) };
        let info = plainly(data.info())?;
        Ok(Rows { words: info.value_size() as usize / 8, length: info.max_entries(), map })
    }

    fn get(&self, at: u32) -> DeviceResult<Vec<u64>> {
        fn get<const N: usize>(map: &Map, at: u32) -> Result<Vec<u64>, MapError> {
            Array::<_, [u64; N]>::try_from(map)?.get(&at, 0).map(Vec::from)
        }
        by_row_words!(self.words, get(&self.map, at))
    }

    /// The rest of the row becomes zero.
    fn set(&mut self, at: u32, words: &[u64]) -> DeviceResult<()> {
        fn set<const N: usize>(map: &mut Map, at: u32, words: &[u64]) -> Result<(), MapError> {
            let mut row = [0; N];
            row[..words.len()].copy_from_slice(words);
            Array::<_, [u64; N]>::try_from(map)?.set(at, row, 0)
        }
        if words.len() > self.words {
            return Err(format!(
                "a row has {} words, and its map's have {}",
                words.len(),
                self.words
            ));
        }
        by_row_words!(self.words, set(&mut self.map, at, words))
    }
}

/// A program that this process has loaded. It ends with this, unless it is attached.
pub struct Program(Ebpf);

impl Program {
    pub fn load(object: &[u8], entries: &Entries) -> DeviceResult<Program> {
        let mut loader = EbpfLoader::new();
        loader.btf(None);
        for (name, array) in &entries.maps {
            loader.map_max_entries(name, array.length);
        }
        let mut ebpf = plainly(loader.load(object))?;
        let program = ebpf.program_mut(ENTRY_POINT).ok_or("the program is not a checker")?;
        plainly(<&mut Xdp>::try_from(program))?.load().map_err(refusal)?;
        for (name, array) in &entries.maps {
            let map = ebpf.take_map(name).ok_or(format!("the program has no map `{name}`"))?;
            let mut rows = Rows::new(map)?;
            for (&at, row) in &array.rows {
                rows.set(at, &Vec::from_iter(row.iter().map(|word| word.0 as u64)))?;
            }
        }
        Ok(Program(ebpf))
    }

    fn xdp(&self) -> DeviceResult<&Xdp> {
        plainly(self.0.program(ENTRY_POINT).ok_or("the program is not a checker")?.try_into())
    }

    pub fn checker(&self) -> DeviceResult<Checker> {
        Checker::of(&plainly(self.xdp()?.info())?)
    }

    /// Has the kernel run it once, on a frame that came from no interface and goes to none.
    pub fn run(&self, frame: &[u8]) -> DeviceResult<Run> {
        let mut result = frame.to_vec();
        let options = TestRunOptions {
            data_in: Some(frame),
            data_out: Some(&mut result),
            ..TestRunOptions::default()
        };
        let run = plainly(self.xdp()?.test_run(options))?;
        result.truncate(run.data_size_out as usize);
        let nanoseconds = run.duration.as_nanos() as u64;
        Ok(Run { action: run.return_value, frame: result, nanoseconds })
    }
}

fn refusal(error: ProgramError) -> String {
    let ProgramError::LoadError { io_error, verifier_log } = &error else { return explain(&error) };
    let log = verifier_log.to_string();
    let lines: Vec<&str> =
        log.lines().take_while(|it| !it.starts_with("verification time")).collect();
    match lines.last() {
        Some(reason) => format!("the kernel refuses the program, which needs Linux 5.18: {reason}"),
        None => explain(io_error),
    }
}

/// A checker in the kernel, whichever process loaded it.
pub struct Checker {
    pub id: u32,
    program: ProgramFd,
    settings: Rows,
    /// The program's own counts, and then those that it has taken over.
    counts: Rows,
    reports: u32,
    lost: Option<u32>,
}

impl Checker {
    /// Absent if the program with this id is no checker.
    pub(super) fn find(id: u32) -> DeviceResult<Option<Checker>> {
        let mut unreadable = None;
        // Other programs may end while they are listed.
        let listed = programs::loaded_programs().map(|it| it.map_err(|it| unreadable = Some(it)));
        let found = listed.flatten().find(|info| info.id() == id);
        match found {
            Some(info) if info.name_as_str() == Some(ENTRY_POINT) => Checker::of(&info).map(Some),
            Some(_) => Ok(None),
            None => Err(unreadable.map_or("its program has just gone".into(), |it| explain(&it))),
        }
    }

    fn of(info: &ProgramInfo) -> DeviceResult<Checker> {
        let ids = plainly(info.map_ids())?.unwrap_or_default();
        let maps: Vec<MapInfo> = plainly(ids.into_iter().map(MapInfo::from_id).collect())?;
        let id_of = |name: &str| {
            let found = maps.iter().find(|map| map.name_as_str() == Some(name));
            found.map(MapInfo::id).ok_or(format!("its program has no map `{name}`"))
        };
        let rows = |name| Rows::new(Map::Array(plainly(MapData::from_id(id_of(name)?))?));
        Ok(Checker {
            id: info.id(),
            program: plainly(info.fd())?,
            settings: rows(SETTINGS_MAP)?,
            counts: rows(COUNTS_MAP)?,
            reports: id_of(REPORTS_MAP)?,
            lost: id_of(LOST_MAP).ok(),
        })
    }

    pub(super) fn program(&self) -> BorrowedFd<'_> {
        self.program.as_fd()
    }

    pub fn settings(&self) -> DeviceResult<Settings> {
        self.settings.get(0).map(Settings)
    }

    pub fn set_settings(&mut self, settings: &Settings) -> DeviceResult<()> {
        self.settings.set(0, &settings.0)
    }

    /// How often each of the report's statements has fired.
    pub fn counts(&self) -> DeviceResult<Vec<u64>> {
        let statements = self.counts.length / 2;
        let count = |at| Ok(self.counts.get(at)?[0] + self.counts.get(statements + at)?[0]);
        (0..statements).map(count).collect()
    }

    /// Goes on from the counts of a checker of the same build. Doing so again corrects them.
    pub fn take_over_counts(&mut self, earlier: &[u64]) -> DeviceResult<()> {
        let mut counts = earlier.iter().copied().zip(self.counts.length / 2..);
        counts.try_for_each(|(count, at)| self.counts.set(at, &[count]))
    }

    pub fn reports(&self) -> DeviceResult<Ring> {
        let map = Map::RingBuf(plainly(MapData::from_id(self.reports))?);
        let lost = self.lost.map(|id| Rows::new(Map::Array(plainly(MapData::from_id(id))?)));
        Ok(Ring(plainly(RingBuf::try_from(map))?, lost.transpose()?))
    }
}

/// A checker's reports, as a switch would send them. It ends whenever none is waiting.
pub struct Ring(RingBuf<MapData>, Option<Rows>);

impl Ring {
    /// How many reports have found it full.
    pub fn lost(&self) -> u64 {
        self.1.as_ref().and_then(|rows| rows.get(0).ok()).map_or(0, |row| row[0])
    }

    /// Returns when there is a report, or sooner.
    pub fn wait(&self, longest: Duration) {
        let timeout = PollTimeout::try_from(longest).unwrap_or(PollTimeout::MAX);
        let _ = poll(&mut [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)], timeout);
    }
}

impl Iterator for Ring {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        self.0.next().map(|report| report.to_vec())
    }
}
