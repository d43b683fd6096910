//! `deploy`, `counters` and `watch` on one end of a veth pair, whose other end stands for the leaf.

use std::fs;

use libtest_mimic::Trial;
use tpc::project::Overrides;

use super::frames::udp;
use crate::support::built::Built;
use crate::support::kernel::NEEDS;
use crate::support::project::{Project, assert_has};
use crate::support::wire::{self, Process, Tap, eventually};

const HOST: &str = "--only h5 --host h5=eth0";
const FEW_POLLS: std::time::Duration = std::time::Duration::from_millis(800);

fn isolated(name: &'static str, needs: &[&str], test: fn()) -> Trial {
    wire::isolated(name, &[], needs, test)
}

pub fn trials() -> Vec<Trial> {
    crate::support::trials![by isolated, needs NEEDS;
        a_checker_is_attached_updated_and_detached,
        no_packet_is_misjudged_or_uncounted_during_updates,
        watch_follows_a_checker_that_is_replaced,
        reports_are_limited_and_counts_are_not,
        a_full_ring_is_counted,
        what_could_give_wrong_verdicts_is_refused,
        bad_input_is_named,
        a_followed_checker_returns_unless_it_was_detached,
        another_namespace_and_a_driver_without_xdp_serve,
    ]
}

struct Lab {
    project: Project,
    /// As the leaf sends them: from the client `h1`, and from the stranger `h2`.
    client: Vec<u8>,
    stranger: Vec<u8>,
    leaf: Tap,
    host: Tap,
}

impl Lab {
    fn new() -> Lab {
        let project = Project::example("host-xdp");
        let _ = fs::write("/proc/sys/net/ipv6/conf/default/disable_ipv6", "1");
        project.run_line("ip link set lo up", 0);
        project.run_line("ip link add leaf mtu 1600 up type veth peer name eth0 mtu 1600", 0);
        project.run_line("ip link set eth0 up", 0);
        let mut built = Built::new(project.folder(), Overrides::default());
        let (client, stranger) = (built.handed((0, &udp(1, 30))), built.handed((1, &udp(2, 30))));
        Lab { project, client, stranger, leaf: Tap::open("leaf"), host: Tap::open("eth0") }
    }

    #[track_caller]
    fn deploy(&self, flags: &str, outcome: &str) {
        let output = self.project.run(&format!("deploy {HOST} {flags}"), 0);
        assert_has(&output.out, &format!("h5: {outcome} (XDP on eth0)"));
    }

    #[track_caller]
    fn refuses(&self, arguments: &str, why: &str) {
        assert_has(&self.project.run(arguments, 2).err, why);
    }

    /// Whether the stranger's frame gets through, before a client's that always does.
    fn admits_stranger(&mut self) -> bool {
        self.leaf.send(&self.stranger);
        self.leaf.send(&self.client);
        let frame = self.host.wait();
        assert_eq!(frame[12..], [&[8, 0], &frame[14..udp(1, 30).len()]].concat());
        frame[29] == 2 && self.host.wait()[29] == 1
    }

    fn rejections(&self) -> u64 {
        let counts = self.project.run(&format!("counters {HOST} --format json"), 0).json();
        let cells = counts["hosts"]["h5"].as_array().unwrap().iter();
        cells.filter(|it| it["kind"] == "reject").map(|it| it["count"].as_u64().unwrap()).sum()
    }

    fn has_program(&self) -> bool {
        self.project.run_line("ip link show eth0", 0).out.contains("xdp")
    }

    fn watch(&self, flags: &str) -> Process {
        let log = |name| fs::File::create(self.project.path(name)).unwrap();
        let mut watch = self.project.command(&format!("watch --host h5=eth0 {flags}"));
        let process =
            Process(watch.stdout(log("watch.out")).stderr(log("watch.err")).spawn().unwrap());
        self.wait_for("watch.err", "watching");
        process
    }

    #[track_caller]
    fn wait_for(&self, file: &str, text: &str) {
        eventually(&format!("{file} has `{text}`"), || self.project.read(file).contains(text));
    }
}

fn a_checker_is_attached_updated_and_detached() {
    let mut lab = Lab::new();
    lab.deploy("--dry-run", "would attach the checker");
    assert!(!lab.has_program() && !lab.project.path("build").exists());
    lab.deploy("", "attached the checker");
    assert!(!lab.admits_stranger());
    lab.deploy("", "up to date");

    lab.deploy("--rollout monitor", "changed the settings");
    assert!(lab.admits_stranger());
    // A change of statics keeps the rollout and the counts.
    lab.project.edit("values.toml", "10.0.2.3", "10.0.2.4");
    lab.deploy("", "replaced the checker");
    assert!(lab.admits_stranger());
    assert_eq!(lab.rejections(), 3);
    lab.project.edit("values.toml", "10.0.2.4", "10.0.1.2");
    lab.deploy("--rollout enforce", "replaced the checker");
    assert!(lab.admits_stranger());
    assert_eq!(lab.rejections(), 3);

    // Another build has other statements, so it counts afresh.
    lab.project.edit("host-xdp.tpc", "not in", "in");
    lab.project.run("compile", 0);
    lab.refuses(&format!("counters {HOST}"), "another build");
    lab.deploy("--as-built", "replaced the checker");
    assert_eq!(lab.rejections(), 0);

    let output = lab.project.run(&format!("deploy {HOST} --detach h5"), 0);
    assert_has(&output.out, "detached the checker");
    assert_has(&output.err, "while `s3` hands it the check");
    assert!(!lab.has_program());
    lab.deploy("--detach h5", "up to date");
}

fn a_followed_checker_returns_unless_it_was_detached() {
    let mut lab = Lab::new();
    let log = |name| fs::File::create(lab.project.path(name)).unwrap();
    let mut command = lab.project.command(&format!("deploy {HOST} --follow"));
    let _follow = Process(command.stdout(log("out")).stderr(log("err")).spawn().unwrap());
    lab.wait_for("err", "following");
    assert!(!lab.admits_stranger());
    lab.project.run_line("ip link set eth0 xdp off", 0);
    lab.wait_for("out", "h5 had lost its checker, which is now restored");
    assert!(!lab.admits_stranger());
    assert_eq!(lab.rejections(), 2);

    lab.project.edit("values.toml", "10.0.2.3", "10.0.1.2");
    lab.wait_for("out", "is now deployed: 1 change");
    assert!(lab.admits_stranger());
    lab.deploy("--detach h5", "detached the checker");
    lab.project.edit("values.toml", "10.0.1.2", "10.0.2.3");
    lab.wait_for("out", "is now deployed: 0 changes");
    assert!(!lab.has_program());

    // The follower may still hold the checker that another deployment has just replaced.
    lab.deploy("", "attached the checker");
    std::thread::sleep(FEW_POLLS);
    lab.project
        .write("other.toml", lab.project.read("values.toml").replace("10.0.2.3", "10.0.2.4"));
    lab.deploy("--values other.toml", "replaced the checker");
    lab.deploy("--detach h5", "detached the checker");
    std::thread::sleep(FEW_POLLS);
    assert!(!lab.has_program());
}

fn no_packet_is_misjudged_or_uncounted_during_updates() {
    let mut lab = Lab::new();
    lab.deploy("", "attached the checker");
    let (mut sent, mut clients) = (0, String::from("\"10.0.1.1\""));
    for round in 0..3 {
        // The table grows, so its keys move.
        let more = String::from_iter((0..40).map(|n| format!(", \"10.9.{round}.{n}\"")));
        lab.project.edit("values.toml", &clients, &format!("{clients}{more}"));
        clients += &more;
        let mut deploy = Process(
            lab.project
                .command(&format!("deploy {HOST}"))
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap(),
        );
        while deploy.0.try_wait().unwrap().is_none() {
            assert!(!lab.admits_stranger());
            sent += 1;
        }
        assert!(deploy.0.wait().unwrap().success());
    }
    assert_eq!(lab.rejections(), sent);
}

fn watch_follows_a_checker_that_is_replaced() {
    let mut lab = Lab::new();
    lab.project.run("compile", 0);
    let _watch = lab.watch("--fold 0 --metrics 9464 --counters");
    lab.wait_for("watch.err", "no checker is attached");
    lab.refuses("watch --host h5=eth0", "another `tpc watch`");
    lab.deploy("--as-built", "attached the checker");
    lab.admits_stranger();
    lab.wait_for("watch.out", "h5 dropped udp 10.0.1.2");
    lab.wait_for("watch.out", "is not a client");
    lab.wait_for("watch.out", "from s4 (port 3) to h5 (port 1)");

    lab.project.edit("values.toml", "10.0.2.3", "10.0.2.4");
    lab.deploy("--rollout monitor", "replaced the checker");
    lab.admits_stranger();
    lab.wait_for("watch.out", "h5 let through udp 10.0.1.2");
    eventually("the metrics have the host's count", || {
        use std::io::{Read, Write};
        let (mut server, mut page) =
            (std::net::TcpStream::connect("127.0.0.1:9464").unwrap(), String::new());
        server.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        server.read_to_string(&mut page).unwrap();
        page.lines().any(|it| it.starts_with("tpc_fired_total{switch=\"h5\"") && it.ends_with(" 2"))
    });
    lab.project.run_line("ip link delete eth0", 0);
    lab.wait_for("watch.err", "no such interface");
}

fn reports_are_limited_and_counts_are_not() {
    let mut lab = Lab::new();
    lab.deploy("--report-rate 1", "attached the checker");
    let _watch = lab.watch("--fold 0 --format json");
    let started = std::time::Instant::now();
    (0..500).for_each(|_| assert!(!lab.admits_stranger()));
    let allowed = 11 + started.elapsed().as_secs() as usize;
    assert_eq!(lab.rejections(), 500);
    let reports = || lab.project.read("watch.out").matches("\"host\":\"h5\"").count();
    eventually("the burst is shown", || reports() >= 10);
    assert!(reports() <= allowed);
}

fn a_full_ring_is_counted() {
    const SENT: u64 = 20_000;
    let lab = Lab::new();
    lab.deploy("--report-rate 0", "attached the checker");
    let mut watch = lab.watch("");
    let signal = |name: &str| {
        let kill = format!("kill -{name} {}", watch.0.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    };
    signal("STOP");
    (0..SENT).for_each(|_| lab.leaf.send(&lab.stranger));
    ["TERM", "CONT"].into_iter().for_each(signal);
    assert!(watch.0.wait().unwrap().success());
    let said = lab.project.read("watch.err");
    let summary = said.lines().last().unwrap().split(' ');
    let counts: Vec<u64> = summary.filter_map(|word| word.parse().ok()).collect();
    assert!(counts[2] > 0 && counts[0] + counts[2] == lab.rejections(), "{said}");
}

fn what_could_give_wrong_verdicts_is_refused() {
    let lab = Lab::new();
    let deploy = format!("deploy {HOST}");
    lab.project
        .write("other.c", "__attribute__((section(\"xdp\"))) int other(void *it) { return 2; }");
    lab.project.run_line("clang -O2 -target bpf -c other.c -o other.o", 0);
    lab.project.run_line("ip link set eth0 xdp obj other.o sec xdp", 0);
    lab.refuses(&deploy, "an XDP program that is not tpc's");
    lab.refuses(&format!("{deploy} --detach h5"), "an XDP program that is not tpc's");
    lab.project.run_line("ip link set eth0 xdp off", 0);

    lab.project.write("host-xdp.tpc", "bit<32> zone = @zone; check { if (zone != @zone) reject; }");
    lab.project.write("values.toml", "default.zone = 100000\nswitches.s2.zone = 200000");
    lab.project.edit("tpc.toml", "values =", "target = 'xdp'\nvalues =");
    lab.deploy("", "attached the checker");
    lab.refuses("deploy --only h1 --host h1=eth0", "entries for a host of switch 3");
    lab.refuses("deploy --only h5,h6 --host h5=eth0 --host h6=eth0", "the same interface");
    // With its manifest, a new value gets a new code. Without it, the value would take an old one.
    lab.project.edit("values.toml", "200000", "300000");
    lab.refuses(&format!("{deploy} -o elsewhere"), "come from another manifest");
    lab.deploy("", "replaced the checker");
    lab.deploy("-o elsewhere --rollout off", "replaced the checker");
}

fn bad_input_is_named() {
    let lab = Lab::new();
    assert_has(&lab.project.run("deploy --only h5", 0).err, "`h5` is left out");
    lab.refuses("deploy --only h5 --host h5=eth9", "no such interface");
    lab.refuses("deploy --only h5 --host h5=eth0@nowhere", "/run/netns/nowhere");
    lab.refuses("deploy --only h6 --host h6=eth0", "no host `h6` with an XDP checker");
    lab.refuses("deploy --only h5 --detach h55", "no host `h55` with an XDP checker");
    lab.refuses("deploy --host h5", "expected NAME=INTERFACE");
    lab.refuses("deploy --as-built", "none is given");
    lab.refuses(&format!("counters {HOST}"), "no checker is attached");

    let (as_built, file) = (format!("deploy --as-built {HOST}"), "build/s3-xdp.json");
    let entries = lab.project.read(file);
    for (from, to, why) in [
        ("}}}}", "", "s3-xdp.json"),
        ("\"length\":1,", "\"length\":0,", "is damaged"),
        ("tpc_clients_table", "tpc_other", "no map `tpc_other`"),
        ("]}}}}", ",1,1,1,1,1,1,1,1,1]}}}}", "a row has"),
    ] {
        assert_has(&entries, from);
        lab.project.write(file, entries.replace(from, to));
        lab.refuses(&as_built, why);
    }
    lab.project.write(file, format!("\u{feff}{}", entries.replace('\n', "\r\n")));
    let without_clang =
        crate::support::project::Output::of(lab.project.command(&as_built).env("PATH", ""), 2);
    assert_has(&without_clang.err, "cannot run `clang`");
    assert!(!lab.has_program());

    lab.project.run_line("ip link set eth0 mtu 1500", 0);
    assert_has(&lab.project.run(&as_built, 0).err, "has an MTU of 1500");
}

/// A bridge's driver has no XDP, so the kernel runs the program for it.
fn another_namespace_and_a_driver_without_xdp_serve() {
    let lab = Lab::new();
    let holder = Process(lab.project.command_line("unshare --net sleep 600").spawn().unwrap());
    let namespace = format!("/proc/{}/ns/net", holder.0.id());
    let own = fs::read_link("/proc/self/ns/net").unwrap();
    eventually("it has its namespace", || fs::read_link(&namespace).unwrap() != own);
    let inside =
        |line: &str| lab.project.run_line(&format!("nsenter --net={namespace} {line}"), 0).out;
    inside("ip link add eth0 mtu 1600 type bridge");
    let deploy = format!("deploy {HOST}@{namespace}");
    assert_has(&lab.project.run(&deploy, 0).out, "attached");
    assert_has(&inside("ip link show eth0"), "xdpgeneric");
    assert!(!lab.has_program());
    lab.project.edit("values.toml", "10.0.2.3", "10.0.2.4");
    assert_has(&lab.project.run(&deploy, 0).out, "replaced");
    lab.project.run(&format!("{deploy} --detach h5"), 0);
    assert!(!inside("ip link show eth0").contains("xdp"));
}
