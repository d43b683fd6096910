//! Reading pcap and pcapng files, one frame at a time.

use std::fs::File;
use std::io::{self, Chain, Cursor, Read};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressBarIter};
use pcap_file::pcap::PcapReader;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption,
};
use pcap_file::pcapng::{Block, PcapNgReader};
use pcap_file::{DataLink, PcapError, TsResolution};

use crate::host::{Disk, failure};
use crate::source::Diagnostic;

const PCAPNG_MAGIC: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
const SECOND: u64 = 1_000_000_000;

type Source = Chain<Cursor<[u8; 4]>, ProgressBarIter<File>>;

enum Format {
    Pcap(PcapReader<Source>),
    PcapNg(PcapNgReader<Source>),
}

/// Holds the frame that was read last.
pub struct CaptureReader {
    path: PathBuf,
    format: Format,
    pub frame: Vec<u8>,
    /// Nanoseconds since 1970.
    pub time_ns: u64,
    pub frames_read: u64,
    /// How many frames were longer on the wire than in the file.
    pub frames_cut: u64,
}

impl CaptureReader {
    /// Adds the file's size to `progress`, and advances it as the file is read.
    pub fn open(disk: &Disk, path: &Path, progress: &ProgressBar) -> Result<Self, Diagnostic> {
        let unreadable = |cause: io::Error| failure("read", path, cause);
        let not_a_capture = || failure("read", path, "it is not a pcap or pcapng file");
        let file = disk.open(path).map_err(unreadable)?;
        progress.inc_length(file.metadata().map_err(unreadable)?.len());
        let mut file = progress.wrap_read(file);
        let mut magic = [0; 4];
        file.read_exact(&mut magic).map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof => not_a_capture(),
            _ => unreadable(cause),
        })?;
        let source = Cursor::new(magic).chain(file);
        let format = match magic {
            PCAPNG_MAGIC => PcapNgReader::new(source).map(Format::PcapNg),
            _ => PcapReader::new(source).map(Format::Pcap),
        };
        let (path, format) = (path.to_owned(), format.map_err(|_| not_a_capture())?);
        Ok(CaptureReader {
            path,
            format,
            frame: Vec::new(),
            time_ns: 0,
            frames_read: 0,
            frames_cut: 0,
        })
    }

    /// Reads the next frame. Returns false at the end of the file.
    pub fn advance(&mut self) -> Result<bool, Diagnostic> {
        let number = self.frames_read + 1;
        let record = match &mut self.format {
            Format::Pcap(reader) => next_pcap(reader, &mut self.frame),
            Format::PcapNg(reader) => next_pcapng(reader, &mut self.frame),
        };
        let record = record.map_err(|cause| {
            let cause = match cause {
                PcapError::IoError(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                    "it is cut short".to_owned()
                }
                PcapError::IoError(cause) => cause.to_string(),
                other => format!("it is damaged ({other})"),
            };
            failure("read", &self.path, format!("at packet {number}, {cause}"))
        })?;
        let Some(record) = record else { return Ok(false) };
        if record.link != DataLink::ETHERNET {
            let cause = format!("its link type is {:?}, not Ethernet", record.link);
            return Err(
                failure("send", &self.path, cause).hint("capture on one Ethernet interface")
            );
        }
        self.frames_read = number;
        self.frames_cut += u64::from(record.wire_length as usize > self.frame.len());
        self.time_ns = record.time_ns.unwrap_or(self.time_ns);
        Ok(true)
    }
}

struct Record {
    link: DataLink,
    time_ns: Option<u64>,
    wire_length: u32,
}

fn next_pcap(
    reader: &mut PcapReader<Source>,
    frame: &mut Vec<u8>,
) -> Result<Option<Record>, PcapError> {
    let header = reader.header();
    // The checked form of a packet refuses one that the capture cut short.
    let Some(packet) = reader.next_raw_packet().transpose()? else { return Ok(None) };
    let unit = if header.ts_resolution == TsResolution::MicroSecond { 1000 } else { 1 };
    let time_ns = u64::from(packet.ts_sec) * SECOND + u64::from(packet.ts_frac) * unit;
    packet.data[..].clone_into(frame);
    Ok(Some(Record { link: header.datalink, time_ns: Some(time_ns), wire_length: packet.orig_len }))
}

fn next_pcapng(
    reader: &mut PcapNgReader<Source>,
    frame: &mut Vec<u8>,
) -> Result<Option<Record>, PcapError> {
    while let Some(block) = reader.next_block().transpose()? {
        let (interface, ticks, wire_length, data) = match &block {
            // The library takes every tick for a nanosecond.
            Block::EnhancedPacket(it) => {
                (it.interface_id, Some(it.timestamp.as_nanos() as u64), it.original_len, &it.data)
            }
            Block::Packet(it) => (it.interface_id.into(), None, it.original_len, &it.data),
            Block::SimplePacket(it) => (0, None, it.original_len, &it.data),
            _ => continue,
        };
        // A simple packet's data includes its padding.
        let is_padded =
            matches!(block, Block::SimplePacket(_)) && data.len() > wire_length as usize;
        data[..if is_padded { wire_length as usize } else { data.len() }].clone_into(frame);
        let described = reader.interfaces().get(interface as usize);
        let interface = described.ok_or(PcapError::InvalidInterfaceId(interface))?;
        let time_ns = ticks.map(|ticks| nanoseconds(ticks, interface));
        return Ok(Some(Record { link: interface.linktype, time_ns, wire_length }));
    }
    Ok(None)
}

fn nanoseconds(ticks: u64, interface: &InterfaceDescriptionBlock) -> u64 {
    let (mut per_second, mut offset) = (1_000_000u128, 0);
    for option in &interface.options {
        match *option {
            InterfaceDescriptionOption::IfTsResol(code) => {
                let base: u128 = if code & 0x80 == 0 { 10 } else { 2 };
                per_second = base.saturating_pow((code & 0x7f).into());
            }
            InterfaceDescriptionOption::IfTsOffset(seconds) => offset = seconds as i64,
            _ => {}
        }
    }
    let time =
        u64::try_from(u128::from(ticks) * u128::from(SECOND) / per_second).unwrap_or(u64::MAX);
    time.saturating_add_signed(offset.saturating_mul(SECOND as i64))
}
