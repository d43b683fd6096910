//! A copy of the test project, and `tpc` run in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pcap_file::pcap::{PcapPacket, PcapWriter};
use serde_json::Value;
use tempfile::TempDir;

pub const MESSAGE: &str = "left \"]]..os.exit(9)--\\ zoné";

pub struct Project(TempDir);

pub struct Output {
    pub out: String,
    pub err: String,
}

impl Project {
    pub fn new() -> Project {
        let project = Project(TempDir::new().unwrap());
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let own =
            fs::read_dir(root.join("tests/operate/project")).unwrap().map(|it| it.unwrap().path());
        for path in
            own.chain(["router.p4", "ipv4.p4"].map(|it| root.join("examples/common").join(it)))
        {
            fs::copy(&path, project.0.path().join(path.file_name().unwrap())).unwrap();
        }
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert_has(&text, from);
        fs::write(self.path(name), text.replace(from, to)).unwrap();
    }

    /// Gives `s2` a zone of its own, so that every packet from `s1` violates `zones`.
    pub fn split_zones(&self, zone: u32) {
        let text = self.read("values.toml");
        let defaults = text.split("[switches").next().unwrap();
        fs::write(self.path("values.toml"), format!("{defaults}[switches.s2]\nzone = {zone}\n"))
            .unwrap();
    }

    /// A command whose words are separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let program = words.next().unwrap();
        let mut command =
            Command::new(if program == "tpc" { env!("CARGO_BIN_EXE_tpc") } else { program });
        command.args(words).current_dir(self.0.path()).env("NO_COLOR", "1");
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, status: i32) -> Output {
        let output = self.command(line).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{line}\n{out}\n{err}");
        Output { out, err }
    }

    /// One frame a second.
    pub fn write_capture(&self, name: &str, frames: &[Vec<u8>]) {
        let mut writer = PcapWriter::new(fs::File::create(self.path(name)).unwrap()).unwrap();
        for (second, frame) in (0..).zip(frames) {
            let time = std::time::Duration::from_secs(second);
            writer.write_packet(&PcapPacket::new(time, frame.len() as u32, frame)).unwrap();
        }
    }
}

/// From `h1` to `h2`.
pub fn udp(source_port: u16, destination_port: u16) -> Vec<u8> {
    let builder = etherparse::PacketBuilder::ethernet2([2, 0, 0, 0, 0, 1], [2, 0, 0, 0, 0, 2])
        .ipv4([10, 0, 1, 1], [10, 0, 2, 2], 64)
        .udp(source_port, destination_port);
    let mut frame = Vec::new();
    builder.write(&mut frame, &[0; 30]).unwrap();
    frame
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
