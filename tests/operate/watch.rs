//! `tpc watch` and the dissector against real switches.

use libtest_mimic::Trial;
use serde_json::json;

use super::isolated;
use super::lab::{GRPC, Lab, THRIFT, metric, signal};
use super::offline::forged_report;
use super::project::{MESSAGE, Project, assert_has, json_lines, udp};
use crate::equivalence::programs::WRAPPING;
use crate::support::wire::{self, Process, Tap, eventually};

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("operate::watch::reads_an_interface", &[], || {
            names_the_fault(Project::new(), THRIFT, "-i r1,s2r")
        }),
        isolated("operate::watch::reads_a_stream", &[GRPC], reads_a_stream),
        isolated("operate::watch::counts_a_flood_exactly", &[], counts_a_flood_exactly),
        wire::isolated(
            "operate::watch::accounts_for_every_report",
            &["--map-root-user"],
            &[],
            accounts_for_every_report,
        ),
        isolated("operate::dissector::decodes_the_tag", &["tshark"], || tshark_decodes("tag", &[])),
        isolated("operate::dissector::decodes_a_usual_frame", &["tshark"], || {
            tshark_decodes("tag", &WRAPPING)
        }),
        isolated("operate::dissector::decodes_the_prefix", &["tshark"], || {
            tshark_decodes("prefix", &[])
        }),
    ]
}

/// The server takes this header's bytes off the front of every frame, a report's too.
fn reads_a_stream() {
    let project = Project::new();
    let header = "@controller_header(\"packet_in\") header up_t { bit<9> port; bit<111> rest; }";
    project.edit(
        "router.p4",
        "struct headers_t {",
        &format!("{header}\nstruct headers_t {{ up_t up;"),
    );
    names_the_fault(project, GRPC, "--stream");
}

fn names_the_fault(project: Project, binary: &'static str, source: &str) {
    let lab = Lab::start(project, binary);
    let _watch =
        lab.project.watch(&format!("{source} --jsonl log.jsonl --metrics 9464 --counters"));
    // The value 9 gets its code after the watch has read the manifest.
    lab.project.split_zones(9);
    lab.deploy("");
    assert!(!lab.delivers(80));
    lab.project.wait_for("watch.out", "from s1 (port 1) to h2 (port 2), path s1 > s2\n");
    let shown = lab.project.read("watch.out");
    assert_has(&shown, " s2 dropped udp 10.0.1.1:1000 > 10.0.2.2:80\n");
    assert_has(
        &shown,
        &format!("  zones: reject: {MESSAGE}\n    zones.tpc:9: if (zone != @zone) reject("),
    );
    let logged = &json_lines(&lab.project.read("log.jsonl"))[0];
    assert_eq!(logged["fired"][0]["values"], json!({"zone": 700_000, "@zone": 9, "path": [1, 2]}));

    let labels = r#"{switch="s2",property="zones",kind="reject",line="9",statement="#;
    eventually("the metrics agree", || {
        ["tpc_reported_total", "tpc_fired_total"]
            .iter()
            .all(|name| metric(&format!("{name}{labels}")) == Some(1))
    });
}

fn resident_kilobytes(process: &Process) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS")).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// Sends from `h1` until `wanted` packets have been read at `h2`.
///
/// Each is of another flow, which is the most that a collector can be asked to remember. A busy switch
/// loses frames before it sees them, but under `monitor` it delivers all that it does see.
fn flood(h2: &mut Tap, port: u16, wanted: u64) {
    const BURST: u64 = 16;
    // On a busy machine a longer queue of reports would pass for memory that the flows hold.
    const BACKLOG: u64 = 2000;
    let (h1, mut source_port, mut delivered, mut paused_at) = (Tap::open("h1"), 0u16, 0, 0);
    while delivered < wanted {
        eventually("a packet arrives", || {
            let burst = BURST.min(wanted - delivered);
            for _ in 0..burst {
                source_port = source_port.wrapping_add(1);
                h1.send(&udp(source_port, port));
            }
            let arrived = (0..burst).map_while(|_| h2.next()).count() as u64;
            delivered += arrived;
            arrived > 0
        });
        if delivered >= paused_at + BACKLOG {
            paused_at = delivered;
            let_the_collector_catch_up();
        }
    }
}

fn let_the_collector_catch_up() {
    let mut before = None;
    eventually("the collector has read its queue", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        let now = Some(metric("tpc_reports_total"));
        std::mem::replace(&mut before, now) == now
    });
}

fn counts_a_flood_exactly() {
    let project = Project::new();
    project.split_zones(9);
    let lab = Lab::start(project, THRIFT);
    lab.deploy("--rollout monitor --report-rate 0");
    let watch = lab.project.watch("--interface r2 --metrics 9464 --fold 3600");
    let mut h2 = Tap::open("h2");
    flood(&mut h2, 100, 20_000);
    let early = resident_kilobytes(&watch);
    flood(&mut h2, 101, 40_000);
    flood(&mut h2, 102, 40_000);
    let settle = |h2: &mut Tap, mut delivered: u64| {
        eventually("the counter equals the packets", || {
            delivered += std::iter::from_fn(|| h2.next()).count() as u64;
            lab.fired("zones") == delivered
        });
        delivered
    };
    let delivered = settle(&mut h2, 100_000);
    let (late, reported) = (resident_kilobytes(&watch), metric("tpc_reports_total").unwrap());
    println!("{delivered} counted, {reported} reported; collector at {early} kB, then {late} kB");
    assert!(reported > 20_000 && late < early + 2048);
    drop(watch);

    // A burst of ten, and then one a second.
    let started = std::time::Instant::now();
    lab.deploy("--report-rate 1");
    let mut reports = Tap::open("r2");
    flood(&mut h2, 103, 1000);
    settle(&mut h2, delivered + 1000);
    let reported = std::iter::from_fn(|| reports.next()).count() as u64;
    println!("{reported} reported under the limit");
    assert!((10..=11 + started.elapsed().as_secs()).contains(&reported));
}

/// The watch is stopped while more reports come than any buffer holds, and ended before it has caught up.
fn accounts_for_every_report() {
    const FLOOD: u64 = 250_000;
    const MORE: u64 = 100;
    let project = Project::new();
    let report = forged_report(&project, &udp(5, 6));
    project.add_link("near", "far");
    let (mut watch, near) = (project.watch("-i far --metrics 9464"), Tap::open("near"));
    let lost = || metric(r#"tpc_lost_reports_total{source="far"}"#).unwrap();
    assert_eq!(lost(), 0);
    signal(&watch, "STOP");
    (0..FLOOD).for_each(|_| near.send(&report));
    signal(&watch, "CONT");
    eventually("all are counted", || metric("tpc_reports_total").unwrap_or(0) + lost() == FLOOD);
    let lost = lost();
    assert!(lost > 0);

    signal(&watch, "STOP");
    (0..MORE).for_each(|_| near.send(&report));
    signal(&watch, "TERM");
    signal(&watch, "CONT");
    assert!(watch.0.wait().unwrap().success());
    let said = project.read("watch.err");
    assert_has(&said, "reports from `far` are lost");
    assert_has(&said, &format!("{} reports, 0 damaged, {lost} lost", FLOOD + MORE - lost));
}

fn tshark_decodes(encapsulation: &str, edits: &[(&str, &str)]) {
    let project = Project::new();
    edits.iter().for_each(|(old, new)| project.edit("router.p4", old, new));
    project.edit("tpc.toml", "p4 =", &format!("encapsulation = \"{encapsulation}\"\np4 ="));
    project.split_zones(9);
    let lab = Lab::start(project, THRIFT);
    lab.deploy("");
    let (mut link, mut reports) = (Tap::open("s2p1"), Tap::open("r2"));
    Tap::open("h1").send(&udp(1000, 23));
    let (carrier, report) = (link.wait(), reports.wait());
    let cuts = [carrier[..15].to_vec(), report[..20].to_vec()];
    lab.project.write_capture("real.pcap", &[&[carrier, report][..], &cuts].concat());

    // As root, tshark runs no script.
    let tshark = |filter: &str, fields: &[&str]| {
        let command = "unshare --user tshark -X lua_script:build/tpc.lua -r real.pcap -T fields";
        lab.project.run_line(&format!("{command} -Y {filter} -e {}", fields.join(" -e ")), 0).out
    };
    assert_eq!(
        tshark("tpc&&udp", &["tpc.state.zones_zone", "ip.dst", "udp.dstport"]),
        "700000\t10.0.2.2\t23\n"
    );
    let fields = [
        "switch",
        "property",
        "place",
        "value.zone",
        "value.path",
        "value.closed_hdr_ipv4_dst_hdr_ports_dst",
    ];
    let fields = fields.map(|name| format!("tpc_report.{name}"));
    assert_eq!(
        tshark("tpc_report&&udp.dstport==23", &fields.each_ref().map(String::as_str)),
        "2\tzones,ports\tzones.tpc:9,ports.tpc:4\t700000,9\t1,2\t17592186044417\n"
    );
    assert_has(&tshark("tpc_report&&udp", &["tpc_report.message"]), MESSAGE);
    assert_eq!(
        tshark("tpc.cut_short||tpc_report.damaged||_ws.lua.error", &["frame.number"]),
        "3\n4\n"
    );
    assert_eq!(tshark("_ws.lua.error", &["frame.number"]), "");
}
