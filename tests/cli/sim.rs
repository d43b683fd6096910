use std::fs::{self, File};
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcap::{PcapPacket, PcapReader, PcapWriter};
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;
use serde_json::json;

use crate::support::project::{Project, assert_has, contents};

/// UDP to an address in `10.0.0.0/16`, with a payload that tells packets apart.
pub fn frame(subnet: u8, host: u8, mark: u8) -> Vec<u8> {
    let builder = etherparse::PacketBuilder::ethernet2([2; 6], [4; 6]).ipv4(
        [10, 0, 1, 1],
        [10, 0, subnet, host],
        64,
    );
    let mut frame = Vec::new();
    builder.udp(1, 2).write(&mut frame, &[mark]).unwrap();
    frame
}

/// Each frame has a time in seconds.
fn pcap(frames: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut writer = PcapWriter::new(Vec::new()).unwrap();
    for (time, frame) in frames {
        writer
            .write_packet(&PcapPacket::new(Duration::from_secs(*time), frame.len() as u32, frame))
            .unwrap();
    }
    writer.into_writer()
}

pub fn pcapng(link: DataLink, frames: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut writer = PcapNgWriter::new(Vec::new()).unwrap();
    writer.write_pcapng_block(InterfaceDescriptionBlock::new(link, 0)).unwrap();
    for (time, frame) in frames {
        // The library writes nanoseconds as ticks, and by default a tick is a microsecond.
        let timestamp = Duration::from_nanos(time * 1_000_000);
        let (original_len, data) = (frame.len() as u32, frame.into());
        let block =
            EnhancedPacketBlock { interface_id: 0, timestamp, original_len, data, options: vec![] };
        writer.write_pcapng_block(block).unwrap();
    }
    writer.into_inner()
}

/// The time in seconds and the mark of each frame that a host received.
fn received(project: &Project, host: &str) -> Vec<(u64, u8)> {
    let mut reader =
        PcapReader::new(File::open(project.path(format!("out/{host}.pcap"))).unwrap()).unwrap();
    let mut frames = Vec::new();
    while let Some(packet) = reader.next_packet().transpose().unwrap() {
        assert_eq!(packet.data.len(), frame(0, 0, 0).len());
        frames.push((packet.timestamp.as_secs(), *packet.data.last().unwrap()));
    }
    frames
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        json_tells_the_path_the_telemetry_and_the_verdict,
        without_scenarios_every_host_sends_to_every_other,
        a_trace_points_into_the_users_own_file,
        captures_are_merged_by_time_and_recorded,
        packets_that_share_a_time_keep_their_order,
        a_bad_capture_leaves_earlier_output,
        #[cfg(unix)]
        an_interrupted_run_leaves_nothing_behind,
        scenarios_serve_as_traffic_for_another_property,
    ]
}

fn json_tells_the_path_the_telemetry_and_the_verdict() {
    let result = Project::example("slicing").run("sim --format json --mode hop", 0).json();
    let rejected = &result["packets"][2];
    let route = &rejected["routes"][0];
    assert_eq!(
        [&route["path"], &route["verdict"]],
        [&json!(["h1", "s1", "s4"]), &json!("rejected")]
    );
    assert_eq!(
        route["links"][1],
        json!({"from": "s1-p3", "to": "s4-p1", "frame_bytes": 62, "telemetry_bytes": 2})
    );
    let report = &rejected["reports"][0];
    assert_eq!([&report["switch"], &report["fired"][0]["property"]], ["s4", "slicing"]);
    assert_eq!(result["totals"], json!({"sent": 4, "delivered": 3, "rejected": 1, "reports": 1}));
}

fn without_scenarios_every_host_sends_to_every_other() {
    let project = Project::example("slicing");
    fs::remove_file(project.path("tpc.toml")).unwrap();
    let output = project.run("sim --p4 router.p4 --topology routed.json", 0).out;
    assert_has(&output, "h1 -> s1 -> s4 -> s2 -> h3: delivered");
    assert_has(&output, "30 packets sent: 30 delivered, 0 rejected, 0 reports");
}

fn a_trace_points_into_the_users_own_file() {
    let project = Project::example("slicing");
    let line =
        project.read("router.p4").lines().position(|it| it.contains("routes.apply()")).unwrap() + 1;
    let output = project.run("sim --trace", 0).out;
    let hit = output.lines().find(|it| it.contains("routes: hit")).unwrap();
    assert_has(hit, &format!("[router.p4:{line}: "));
}

fn captures_are_merged_by_time_and_recorded() {
    let project = Project::example("slicing");
    project.write("values.toml", "default.slice = 1\nswitches.s4.slice = 2");
    project.write(
        "a.pcap",
        pcap(&[(100, frame(2, 4, 1)), (102, frame(2, 3, 2)), (103, frame(2, 4, 3))]),
    );
    project.write("b.pcapng", pcapng(DataLink::ETHERNET, &[(101, frame(2, 4, 4))]));
    let output = project.run("sim --send h1=a.pcap --send h2=b.pcapng -o out --mode hop", 0);
    assert_has(&output.out, "4 packets sent: 3 delivered, 1 rejected, 1 report");
    assert_eq!(received(&project, "h4"), [(100, 1), (101, 4), (103, 3)]);
    assert_eq!(received(&project, "h3"), []);
    let report: serde_json::Value =
        serde_json::from_str(&project.read("out/reports.jsonl")).unwrap();
    assert_eq!([&report["packet"], &report["switch"]], [&json!(3), &json!("s4")]);
    assert_has(&project.run("sim --send h1=a.pcap --mode hop", 0).out, "rejected by slicing at s4");
}

fn packets_that_share_a_time_keep_their_order() {
    let project = Project::example("slicing");
    project
        .write("a.pcap", pcap(&(0..=255).map(|mark| (7, frame(2, 4, mark))).collect::<Vec<_>>()));
    project.run("sim --send h1=a.pcap -o out", 0);
    assert_eq!(received(&project, "h4"), (0..=255).map(|mark| (7, mark)).collect::<Vec<_>>());
}

fn a_bad_capture_leaves_earlier_output() {
    let project = Project::example("slicing");
    let whole = pcap(&[(1, frame(2, 4, 1)), (2, frame(2, 4, 2))]);
    project.write("whole.pcap", &whole);
    let mut damaged = whole.clone();
    let length_at = whole.len() - frame(2, 4, 2).len() - 4;
    damaged[length_at..length_at + 4].fill(0xff);
    project.write("damaged.pcap", damaged);
    project.write("radio.pcapng", pcapng(DataLink::IEEE802_11, &[(1, frame(2, 4, 1))]));
    project.run("sim --send h1=whole.pcap -o out", 0);
    let before = contents(&project.path("out"));
    for (file, message) in [
        ("damaged.pcap", "at packet 2, it claims 4294967295 bytes"),
        ("radio.pcapng", "not Ethernet"),
        ("out/h4.pcap", "is an input"),
    ] {
        assert_has(&project.run(&format!("sim --send h1={file} -o out"), 2).err, message);
        assert_eq!(contents(&project.path("out")), before);
    }
}

#[cfg(unix)]
fn an_interrupted_run_leaves_nothing_behind() {
    use std::io::Write;
    use std::process::{Command, Stdio};

    let project = Project::example("slicing");
    let mut command = project.command("sim --send h1=/dev/stdin -o out");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let capture = pcap(&[(1, frame(2, 4, 1))]);
    input.write_all(&capture).unwrap();
    while !project.path("out").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    // The capture goes on until the run stops reading, so that its end cannot overtake the signal.
    let record = &capture[pcap(&[]).len()..];
    assert!((0..1_000_000).any(|_| input.write_all(record).is_err()));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(!project.path("out").exists());
}

fn scenarios_serve_as_traffic_for_another_property() {
    let project = Project::example("slicing");
    project.write("short.tpc", "check { if (path_length > 3) reject; }");
    assert_has(&project.run("sim short.tpc", 0).out, "4 delivered");
    assert_has(&project.run("test short.tpc", 2).err, "no property `slicing`");
}
