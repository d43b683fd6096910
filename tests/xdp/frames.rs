//! Random, cut-short and forged frames, given to the checker as if from its leaf.

use fastrand::Rng;
use libtest_mimic::Trial;
use tpc::backend::{DEFAULT_ETHER_TYPE, Encapsulation, stamp};
use tpc::driver::run;
use tpc::host::xdp::Run;
use tpc::place::Mode;
use tpc::project::Overrides;
use tpc::report::Kind;

use crate::support::built::Built;
use crate::support::kernel::{self, NEEDS, Twins};
use crate::support::needs;
use crate::support::project::{Project, repository};

const MARK: [u8; 2] = DEFAULT_ETHER_TYPE.to_be_bytes();

pub fn trials() -> Vec<Trial> {
    let mut trials =
        crate::support::trials![needs NEEDS; an_unloaded_program_follows_its_compiled_rollout];
    trials.extend(crate::support::trials![a_hosts_own_hand_off_never_reaches_a_checker]);
    trials.extend(
        crate::support::trials![needs &["tshark", "unshare"]; wireshark_decodes_a_hand_off],
    );
    for (encapsulation, mode) in
        [(Encapsulation::Tag, Mode::Edge), (Encapsulation::Prefix, Mode::Hop)]
    {
        let name = format!("xdp::frames::bad_frames::{encapsulation:?}").to_lowercase();
        trials.push(needs::trial(name, NEEDS, move || bad_frames(encapsulation, mode)));
    }
    trials
}

/// From host `number`, which is 1 or 2, to `h5`.
pub fn udp(number: u8, payload: usize) -> Vec<u8> {
    let ethernet =
        etherparse::PacketBuilder::ethernet2([2, 0, 0, 0, 1, number], [2, 0, 0, 0, 3, 5]);
    let (udp, mut frame) = (ethernet.ipv4([10, 0, 1, number], [10, 0, 3, 5], 64).udp(1, 2), vec![]);
    udp.write(&mut frame, &vec![7; payload]).unwrap();
    frame
}

fn example(flags: Overrides) -> Built {
    Built::new(&repository().join("examples/host-xdp"), flags)
}

fn bad_frames(encapsulation: Encapsulation, mode: Mode) {
    let encapsulation = Some(Some(encapsulation));
    let mut built = example(Overrides { encapsulation, mode: Some(mode), ..Overrides::default() });
    let seeds = [built.handed((0, &udp(1, 30))), built.handed((1, &udp(2, 30)))];
    let (manifest, files) = (built.manifest(), &built.deployment.hosts.as_ref().unwrap().files);
    let added = built.deployment.handed_bytes();
    let start = if manifest.encapsulation == Encapsulation::Tag { 12 } else { 0 };
    let program = kernel::loaders(files)[0].load(&kernel::entries(files, manifest, "h5")).unwrap();
    let leaf = built.project.topology.checkers[0].switch;
    let mut twins = Twins::new(program, &built.deployment.hosts.as_ref().unwrap().check, leaf);

    let mut random = Rng::with_seed(7);
    let mut frames: Vec<Vec<u8>> = Vec::new();
    for seed in &seeds {
        // The kernel takes no frame that is shorter than an Ethernet header.
        frames.extend((14..=seed.len()).map(|length| seed[..length].to_vec()));
        frames.extend((0..8 * (14 + added)).map(|bit| {
            let mut frame = seed.clone();
            frame[bit / 8] ^= 0x80 >> (bit % 8);
            frame
        }));
        // A frame of this length is held in several buffers.
        frames.push([&seed[..], &[9; 9000]].concat());
    }
    for round in 0..20_000 {
        let mut frame: Vec<u8> = (0..random.usize(14..90)).map(|_| random.u8(..)).collect();
        // Random throughout, or after the EtherType, or after the stamp too.
        let kept = [12, 14, 16, 16][round % 4].min(frame.len());
        frame[12..kept].copy_from_slice(&seeds[0][12..kept]);
        frames.push(frame);
    }

    let (mut reported, mut passed) = (vec![0; manifest.report.statements.len()], 0);
    for arrived in frames {
        let mut frame = arrived.clone();
        let judgement = twins.receive(&mut frame);
        let report = judgement.report.map(|it| manifest.report.decode(&it));
        let fired = report.map(|it| it.unwrap().fired).unwrap_or_default();
        fired.iter().for_each(|it| reported[it.statement] += 1);
        let kinds: Vec<Kind> = fired.iter().map(|it| it.kind).collect();
        if arrived[12..14] != MARK {
            assert!(!judgement.passes && kinds == [Kind::Untracked]);
        } else if arrived.len() < 14 + added || arrived[14..16] != seeds[0][14..16] {
            let found = arrived.get(14..16).map(|it| u16::from_be_bytes([it[0], it[1]]));
            let is_whole =
                found.and_then(stamp::measure).is_some_and(|it| arrived.len() >= 14 + it.1);
            let fault = if is_whole { Kind::Foreign } else { Kind::Malformed };
            assert!(!judgement.passes && kinds == [fault]);
        } else if judgement.passes {
            assert_eq!(frame, [&arrived[..start], &arrived[start + added..]].concat());
            assert_eq!(kinds, []);
            passed += 1;
        } else {
            let drops = |kind: &Kind| kind.drops() || *kind == Kind::Foreign;
            assert!(kinds.iter().any(drops), "a drop is silent");
        }
    }
    assert_eq!(twins.program.checker().unwrap().counts().unwrap(), reported);
    let rejected: u64 = reported[6..].iter().sum();
    assert!(passed > 50 && rejected > 50, "{passed} passed and {rejected} were rejected");
}

fn an_unloaded_program_follows_its_compiled_rollout() {
    assert_eq!(unloaded("enforce").action, Run::DROP);
    let run = unloaded("monitor");
    assert_eq!(run.action, Run::PASS);
    assert_eq!((run.frame.len(), &run.frame[12..14]), (udp(2, 30).len(), &[8, 0][..]));
}

fn unloaded(rollout: &str) -> Run {
    let project = Project::example("host-xdp");
    project.write("tpc.toml", format!("rollout = '{rollout}'\n{}", project.read("tpc.toml")));
    let mut built = Built::new(project.folder(), Overrides::default());
    let stranger = built.handed((1, &udp(2, 30)));
    let files = &built.deployment.hosts.as_ref().unwrap().files;
    let mut entries = kernel::entries(files, built.manifest(), "h5");
    entries.maps.clear();
    let program = kernel::loaders(files)[0].load(&entries).unwrap();
    let run = program.run(&stranger).unwrap();
    let report = program.checker().unwrap().reports().unwrap().next().unwrap();
    assert_eq!(built.manifest().report.decode(&report).unwrap().fired[0].kind, Kind::Unconfigured);
    run
}

fn wireshark_decodes_a_hand_off() {
    use pcap_file::pcap::{PcapPacket, PcapWriter};
    let project = Project::example("host-xdp");
    project.run("compile", 0);
    let frame = Built::new(project.folder(), Overrides::default()).handed((0, &udp(1, 30)));
    let mut capture = PcapWriter::new(Vec::new()).unwrap();
    capture.write_packet(&PcapPacket::new(Default::default(), frame.len() as u32, &frame)).unwrap();
    project.write("host.pcap", capture.into_writer());
    // As root, tshark runs no script.
    let tshark =
        "unshare --user tshark -X lua_script:build/tpc.lua -o tpc.to_host:TRUE -r host.pcap";
    let fields = "-T fields -e tpc.handed.ingress_port -e tpc.handed.egress_port -e ip.dst";
    assert_eq!(project.run_line(&format!("{tshark} {fields}"), 0).out, "3\t1\t10.0.3.5\n");
}

/// Neither a neighbour nor a checking host itself can send what a leaf would.
fn a_hosts_own_hand_off_never_reaches_a_checker() {
    let mut built = example(Overrides::default());
    let forged = built.handed((0, &udp(1, 30)));
    let Built { cx, project, deployment } = &mut built;
    let mut builder = tpc::driver::build::Builder::new(project);
    let packets = [1, 4, 5].map(|host| (host, &forged[..]));
    let results = run::run_on_simulator(cx, &mut builder, deployment, &packets);
    for emissions in results.unwrap() {
        let [it] = &emissions[..] else { panic!("{emissions:?}") };
        let report =
            deployment.report_in(&project.topology, it.switch, it.port, &it.frame).unwrap();
        assert_eq!(report.fired[0].kind, Kind::Forged);
    }
}
