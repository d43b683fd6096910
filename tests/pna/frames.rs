//! Damaged and random frames, given to the checker as if from its leaf, and what the host sends.

use fastrand::Rng;
use libtest_mimic::Trial;
use tpc::backend::hosts::Judgement;
use tpc::backend::{Encapsulation, File, Rollout, stamp};
use tpc::driver::build::nic_filter;
use tpc::place::Mode;
use tpc::project::Overrides;
use tpc::report::Kind;

use crate::support::built::Built;
use crate::support::needs;
use crate::support::nic::{self, Compiled, DPDK_NEEDS, Dpdk};
use crate::support::project::{Project, repository};

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::support::trials![needs DPDK_NEEDS;
        an_unloaded_nic_follows_the_rollout_that_it_was_compiled_with,
        what_the_host_sends_is_left_alone,
        reports_are_limited_and_counts_are_not,
    ];
    for (encapsulation, mode) in
        [(Encapsulation::Tag, Mode::Edge), (Encapsulation::Prefix, Mode::Hop)]
    {
        for (engine, needs) in [("simulated", &[][..]), ("dpdk", DPDK_NEEDS)] {
            let name =
                format!("pna::frames::bad_frames::{engine}::{encapsulation:?}").to_lowercase();
            trials.push(needs::trial(name, needs, move || {
                bad_frames(encapsulation, mode, engine == "dpdk")
            }));
        }
    }
    trials
}

/// From host `number`, which is 1 or 2, to `h5`.
fn udp(number: u8, payload: usize) -> Vec<u8> {
    let ethernet =
        etherparse::PacketBuilder::ethernet2([2, 0, 0, 0, 1, number], [2, 0, 0, 0, 3, 5]);
    let (udp, mut frame) = (ethernet.ipv4([10, 0, 1, number], [10, 0, 3, 5], 64).udp(1, 2), vec![]);
    udp.write(&mut frame, &vec![7; payload]).unwrap();
    frame
}

fn example(flags: Overrides) -> Built {
    Built::new(&repository().join("examples/nic-pna"), flags)
}

fn start(built: &Built, host: &str) -> Dpdk {
    let entry = &built.manifest().hosts[host];
    Dpdk::start(
        &Compiled::new(&built.deployment.hosts.as_ref().unwrap().files).unwrap(),
        &entry.program,
        &[&entry.entries],
    )
}

fn kinds(built: &Built, judgement: &Judgement) -> Vec<Kind> {
    let reports = judgement.report.iter().map(|it| built.manifest().report.decode(it).unwrap());
    reports.flat_map(|report| report.fired).map(|fired| fired.kind).collect()
}

fn bad_frames(encapsulation: Encapsulation, mode: Mode, on_dpdk: bool) {
    let encapsulation = Some(Some(encapsulation));
    let mut built = example(Overrides { encapsulation, mode: Some(mode), ..Overrides::default() });
    let seeds = [built.handed((0, &udp(1, 30))), built.handed((1, &udp(2, 1400)))];
    let (added, mut random, mut frames) =
        (built.deployment.handed_bytes(), Rng::with_seed(7), Vec::new());
    // DPDK's parser does not look at a frame's length.
    let shortest = if on_dpdk { 14 + added } else { 1 };
    for seed in &seeds {
        frames.extend((shortest..80).map(|length| seed[..length.min(seed.len())].to_vec()));
        frames.extend((0..8 * (14 + added)).map(|bit| {
            let mut frame = seed.clone();
            frame[bit / 8] ^= 0x80 >> (bit % 8);
            frame
        }));
    }
    for round in 0..2000 {
        let mut frame: Vec<u8> = (0..random.usize(14 + added..90)).map(|_| random.u8(..)).collect();
        // Random throughout, or after the EtherType, or after the stamp too.
        let kept = [12, 14, 16, 16][round % 4];
        frame[12..kept].copy_from_slice(&seeds[0][12..kept]);
        frames.push(frame);
    }
    // What looks like a report must not be taken for the checker's own.
    let (topology, check) =
        (&built.project.topology, &built.deployment.hosts.as_ref().unwrap().check);
    let (host, setup) = (&topology.checkers[0], built.deployment.nics[0].as_ref().unwrap());
    frames.extend(nic::model(check, host.switch)(&mut seeds[1].clone()).report);

    let mut simulated = nic::judging(nic_filter(topology, check, host, setup).unwrap());
    // A parser cannot put back what it has passed over, so only the verdict on these is the model's.
    let own = built.manifest().hand_off.as_ref().unwrap().stamp.unwrap().value.to_be_bytes();
    let ends_in_anothers_hand_off = |frame: &Vec<u8>| match frame.get(12..16) {
        Some(&[0x88, 0xb5, high, low]) if [high, low] != own => {
            let claimed = stamp::measure(u16::from_be_bytes([high, low]));
            claimed.is_some_and(|(_, added)| frame.len() < 14 + added)
        }
        _ => false,
    };
    let (cut, frames): (Vec<_>, Vec<_>) = frames.into_iter().partition(ends_in_anothers_hand_off);
    assert!(!cut.is_empty());
    for mut frame in cut {
        let judgement = simulated(&mut frame);
        assert!(!judgement.passes && kinds(&built, &judgement) == [Kind::Malformed]);
    }

    let mut dpdk = on_dpdk.then(|| start(&built, "h5"));
    let tested = |frame: &mut Vec<u8>| match &mut dpdk {
        Some(dpdk) => dpdk.receive(frame),
        None => simulated(frame),
    };
    let mut twins = nic::twins(tested, nic::model(check, host.switch));
    let mut reported = vec![0; built.manifest().report.statements.len()];
    for mut frame in frames {
        let report =
            twins(&mut frame).report.map(|it| built.manifest().report.decode(&it).unwrap());
        report.iter().flat_map(|it| &it.fired).for_each(|it| reported[it.statement] += 1);
    }
    drop(twins);
    assert!(reported.iter().filter(|&&count| count > 20).count() >= 3, "{reported:?}");
    if let Some(dpdk) = &mut dpdk {
        assert_eq!(
            (0..reported.len()).map(|at| dpdk.count("tpc_fired", at)).collect::<Vec<_>>(),
            reported
        );
    }
}

fn an_unloaded_nic_follows_the_rollout_that_it_was_compiled_with() {
    unloaded(Rollout::Enforce);
    unloaded(Rollout::Monitor);
}

fn unloaded(rollout: Rollout) {
    let project = Project::example("nic-pna");
    let key = format!("rollout = '{}'\n", format!("{rollout:?}").to_lowercase());
    project.write("tpc.toml", key + &project.read("tpc.toml"));
    let mut built = Built::new(project.folder(), Overrides::default());
    let mut frame = built.handed((1, &udp(2, 30)));
    let mut files = built.deployment.hosts.as_ref().unwrap().files.to_vec();
    let lines = built.deployment.hosts.as_ref().unwrap().file("s3-pna.cli").split_inclusive('\n');
    let text = lines.filter(|it| !it.contains(" table ")).collect();
    files.push(File { file_name: "mirror.cli".into(), text });
    let judgement = Dpdk::start(&Compiled::new(&files).unwrap(), "host.pna.p4", &["mirror.cli"])
        .receive(&mut frame);
    assert_eq!(judgement.passes, rollout == Rollout::Monitor);
    if judgement.passes {
        assert_eq!((frame.len(), &frame[12..14]), (udp(2, 30).len(), &[8, 0][..]));
    }
    assert_eq!(kinds(&built, &judgement), [Kind::Unconfigured]);
}

/// The leaf judges it, even if it has a hand-off.
fn what_the_host_sends_is_left_alone() {
    let mut built = example(Overrides::default());
    let frames = [udp(1, 30), built.handed((0, &udp(1, 30)))];
    let mut dpdk = start(&built, "h5");
    for frame in frames {
        assert_eq!(dpdk.send(1, &frame), [(0, frame)]);
    }
}

/// A burst is ten seconds' worth. The test's own time may earn a few more.
fn reports_are_limited_and_counts_are_not() {
    let project = Project::example("nic-pna");
    project.write("tpc.toml", format!("{}report_rate = 1\n", project.read("tpc.toml")));
    let mut built = Built::new(project.folder(), Overrides::default());
    let stranger = built.handed((1, &udp(2, 30)));
    let (topology, check) =
        (&built.project.topology, &built.deployment.hosts.as_ref().unwrap().check);
    let setup = built.deployment.nics[0].as_ref().unwrap();
    let mut simulated =
        nic::judging(nic_filter(topology, check, &topology.checkers[0], setup).unwrap());
    let mut dpdk = start(&built, "h5");
    let reports = |run: &mut dyn FnMut(&mut Vec<u8>) -> Judgement| {
        let all = (0..200).map(|_| run(&mut stranger.clone())).inspect(|it| assert!(it.passes));
        all.filter(|it| it.report.is_some()).count()
    };
    assert_eq!(reports(&mut simulated), 10);
    assert!((10..100).contains(&reports(&mut |frame| dpdk.receive(frame))));
    let index = built.manifest().report.statements.iter().position(|it| it.kind == Kind::Report);
    assert_eq!(dpdk.count("tpc_fired", index.unwrap()), 200);
}
