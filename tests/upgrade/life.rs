//! The whole life of a checker on real switches, under traffic.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use libtest_mimic::Trial;

use super::fabric::Fabric;
use super::isolated;
use super::stream::Fate::{self, *};
use super::stream::under_traffic;
use crate::equivalence::programs::WRAPPING;
use crate::operate::lab::{GRPC, THRIFT};
use crate::support::project::{assert_has, repository};
use crate::support::wire::eventually;

const TCP: [&str; 3] = ["iperf3", "nsenter", "ethtool"];

pub fn trials() -> Vec<Trial> {
    vec![
        isolated("upgrade::life::over_thrift", &TCP, || whole_life(THRIFT)),
        isolated("upgrade::life::over_p4runtime", &[&TCP[..], &[GRPC]].concat(), || {
            whole_life(GRPC)
        }),
        isolated("upgrade::life::under_the_prefix", &[], under_the_prefix),
        isolated(
            "upgrade::life::where_usual_frames_get_the_tag",
            &[],
            where_usual_frames_get_the_tag,
        ),
        isolated("upgrade::life::from_a_build_with_no_stamp", &[], from_a_build_with_no_stamp),
        isolated("upgrade::life::a_killed_run_is_finished_or_undone", &[], killed),
        isolated("upgrade::life::nothing_is_written_until_all_is_checked", &["mount"], refused),
    ]
}

impl Fabric {
    #[track_caller]
    fn upgrade(&self, flags: &str, fates: [Fate; 2]) -> String {
        under_traffic(fates, || self.run(&format!("deploy --upgrade {flags}"), 0).out)
    }

    /// What the sensor on `s2` has counted.
    fn seen(&self) -> u64 {
        let said = self.cli(1, "register_read tpc_origin_seen 0\n");
        said.split("[0]= ").nth(1).unwrap().lines().next().unwrap().parse().unwrap()
    }
}

fn whole_life(binary: &str) {
    let fabric = &Fabric::start(binary, "--enable-swap").keeping_programs();
    let (project, mut iperf) = (&fabric.project, fabric.start_iperf());

    fabric.set_properties(&["origin"]);
    assert_has(&fabric.run("deploy", 2).err, "--upgrade");
    let said = fabric.upgrade("--rollout monitor", [Delivered, Delivered]);
    assert_has(&said, "s3: swap in the bridge");
    assert_has(&said, "upgraded from no checker to build");
    let _watch = project.watch("-i r1,r2,r3,r4");
    let _follow = project.spawn(&fabric.line("deploy --follow"), "follow");
    project.wait_for("follow.err", "following");
    under_traffic([Stopped, Delivered], || fabric.run("deploy --rollout enforce", 0));
    project.edit("origin.tpc", "set out with a low TTL", "began with a low TTL");
    project.edit("origin.tpc", "// Only", "// A new line.\n// Only");
    assert_has(&fabric.run("deploy", 0).out, "s1: up to date");

    let mut before = (fabric.seen(), fabric.counted("property", "origin"));
    let mut change = |fates, edit: &dyn Fn()| {
        edit();
        assert_has(&fabric.run("deploy", 2).err, "--upgrade");
        assert_has(&fabric.upgrade("", fates), "turn the first hops over");
        let now = (fabric.seen(), fabric.counted("property", "origin"));
        assert!(now.0 > before.0 && now.1 > before.1, "{now:?} after {before:?}");
        // A swap is short beside a whole run, so a count that had started again would be far behind.
        before = (now.0 + 30, now.1 + 10);
    };
    let settings = |more: &str| project.write("tpc.toml", project.read("tpc.toml") + more);
    change([Dropped, Stopped], &|| fabric.set_properties(&["origin", "ports"]));
    change([Dropped, Dropped], &|| {
        project.edit("ports.tpc", "in closed", "in closed && length(path) > 1")
    });
    change([Dropped, Dropped], &|| settings("mode = 'edge'\n"));
    change([Dropped, Dropped], &|| settings("max_hops = 9\n"));
    change([Dropped, Dropped], &|| {
        project.edit("topology.json", r#""s3": {}"#, r#""s3": {}, "s4": {}"#);
        project.edit(
            "topology.json",
            r#"["s1-p3", "s3-p1"],"#,
            r#"["s1-p3", "s3-p1"], ["s1-p4", "s4-p1"], ["s2-p4", "s4-p2"],"#,
        );
    });
    // By the handle that the entry had at the start.
    under_traffic([Dropped, Dropped], || {
        assert_has(&fabric.cli(0, "table_modify routes forward 1 => 4\n"), "Modifying entry 1")
    });
    change([Dropped, Freed], &|| fabric.set_properties(&["origin"]));
    for fault in ["untracked", "foreign", "unconfigured", "forged", "malformed", "overflow"] {
        assert_eq!(fabric.counted("kind", fault), 0, "{fault}");
    }

    let watched = project.read("watch.out") + &project.read("watch.err");
    assert_has(&watched, "s2 is being upgraded");
    assert_has(&watched, "s4 is being upgraded");
    assert_has(&watched, "ports: reject: closed port");
    assert!(
        !watched.contains("another build")
            && !watched.contains("lost")
            && !watched.contains("manifest"),
        "{watched}"
    );
    if binary == THRIFT {
        fabric.cli(3, "table_clear tpc_ingress_ports\n");
        project.wait_for("follow.out", "s4 had lost its checker, which is now restored");
    }

    fabric.set_properties(&[]);
    assert_has(&fabric.upgrade("", [Freed, Delivered]), "to no checker");
    assert!(!fabric.cli(3, "show_tables\n").contains("tpc_"));
    assert_has(&fabric.cli(0, "mirroring_get 470\n"), "SESSION_NOT_FOUND");
    assert_has(&fabric.run("deploy --upgrade", 0).out, "no program has to change");

    // The one connection still carries data.
    let lines = project.read("server.out").lines().count();
    let has_data = |line: &str| line.contains("KBytes");
    eventually("iperf3 goes on", || project.read("server.out").lines().skip(lines).any(has_data));
    assert!(iperf[0].0.try_wait().unwrap().is_none());
    assert_eq!(project.read("server.out").matches("Accepted connection").count(), 1);
}

fn under_the_prefix() {
    let fabric = &Fabric::start(THRIFT, "--enable-swap").keeping_programs();
    fabric.set_properties(&["origin"]);
    fabric.upgrade("--encapsulation prefix", [Stopped, Delivered]);
    fabric.set_properties(&["origin", "ports"]);
    fabric.upgrade("--encapsulation prefix", [Dropped, Stopped]);
    fabric.set_properties(&[]);
    fabric.upgrade("", [Freed, Freed]);
}

fn where_usual_frames_get_the_tag() {
    let fabric = &Fabric::start(THRIFT, "--enable-swap").keeping_programs();
    WRAPPING.iter().for_each(|(old, new)| fabric.project.edit("router.p4", old, new));
    fabric.set_properties(&["origin"]);
    fabric.upgrade("", [Stopped, Delivered]);
    assert!(fabric.project.manifest("build")["tag_bytes"].is_u64());
    fabric.set_properties(&["origin", "ports"]);
    fabric.upgrade("", [Dropped, Stopped]);
}

/// The steps of the changelog, on the program that the first release wrote.
fn from_a_build_with_no_stamp() {
    let released = repository().join("tests/operate/released/output/leaf.p4");
    let fabric = &Fabric::running(&released, THRIFT, "--enable-swap").keeping_programs();
    for position in 0..3 {
        let roles: &[_] = if position < 2 {
            &[("edge", "1->2"), ("fabric", "3->4")]
        } else {
            &[("fabric", "1->2")]
        };
        let ports = roles.iter().map(|(role, ports)| {
            format!(
                "table_add tpc_ingress_ports tpc_from_{role} {ports} => 1\n\
                 table_add tpc_egress_ports tpc_to_{role} {ports} => 1\n"
            )
        });
        let rest = format!("table_set_default tpc_config tpc_configure {} 2 2 1\n", position + 1);
        fabric.cli(position, &(String::from_iter(ports) + &rest + "mirroring_add 470 511\n"));
    }
    fabric.set_properties(&["origin"]);
    assert_has(&fabric.run("deploy --upgrade", 2).err, "--from unlinked");
    under_traffic([Delivered, Delivered], || {
        (0..3).for_each(|position| _ = fabric.cli(position, "table_clear tpc_ingress_ports\n"))
    });
    fabric.upgrade("--from unlinked --rollout monitor", [Delivered, Delivered]);
    under_traffic([Stopped, Delivered], || fabric.run("deploy --rollout enforce", 0));
}

/// Starts an upgrade, and kills it as it begins a step.
fn kill_at(fabric: &Fabric, step: &str) {
    let mut command = fabric.project.command_line(&fabric.line("deploy --upgrade"));
    let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    assert!(lines.any(|it| it.unwrap().contains(step)), "there is no step `{step}`");
    process.kill().unwrap();
    process.wait().unwrap();
}

fn killed() {
    let fabric = &Fabric::start(THRIFT, "--enable-swap").keeping_programs();
    fabric.set_properties(&["origin"]);
    under_traffic([Delivered, Delivered], || kill_at(fabric, "s2: swap in the bridge"));
    fabric.upgrade("", [Stopped, Delivered]);
    let first = fabric.project.manifest("build")["report"]["build"].clone();

    // A value that was compiled and never deployed must not take effect through the bridge.
    fabric.project.edit("values.toml", "least_ttl = 10", "least_ttl = 100");
    fabric.project.run("compile", 0);
    fabric.project.edit("values.toml", "least_ttl = 100", "least_ttl = 10");
    fabric.set_properties(&["origin", "ports"]);
    under_traffic([Dropped, Delivered], || kill_at(fabric, "s3: swap in the bridge"));
    assert_has(&fabric.run("deploy", 2).err, "--upgrade");
    under_traffic([Dropped, Stopped], || kill_at(fabric, "s3: swap in build"));

    fabric.set_properties(&["origin"]);
    under_traffic([Dropped, Freed], || kill_at(fabric, "s3: turn the first hops over"));
    let said = fabric.upgrade("", [Dropped, Delivered]);
    assert!(!said.contains("swap in the bridge"), "{said}");
    assert_eq!(fabric.project.manifest("build")["report"]["build"], first);
    assert_has(&fabric.run("deploy --dry-run", 0).out, "s1: up to date");
}

fn refused() {
    let fabric = &Fabric::start(THRIFT, "");
    let project = &fabric.project;
    let refuses = |flags: &str, why: &str| {
        assert_has(&fabric.run(&format!("deploy --upgrade {flags}"), 2).err, why);
        assert!(
            !fabric.cli(0, "show_tables\n").contains("tpc_")
                && !project.path("build/manifest.json").exists()
        );
    };
    fabric.set_properties(&["origin"]);
    refuses("--dry-run", "`s3`: it was started without `-- --enable-swap`");
    assert!(!project.path("build").exists());
    refuses("--switch s2=thrift://127.0.0.1:9", "cannot reach `s2`");
    refuses("--telemetry int", "whose telemetry is INT");
    // The namespace's own interfaces are listed only there.
    project.run_line("mount -t sysfs sysfs /sys", 0);
    project.run_line("ip link set s3-eth2 mtu 1500", 0);
    refuses("", "`s3-eth2` has an MTU of 1500");
    project.run_line("ip link set s3-eth2 mtu 1600", 0);
    project.edit("router.p4", "size = 1024;", "size = 3;");
    refuses("", "has 4 entries, and room for 3");
    project.edit(
        "router.p4",
        "action forward(bit<9> port) {",
        "action forward(bit<9> port, bit<8> more) {",
    );
    project.edit("router.p4", "forward(port);", "forward(port, 0);");
    project.edit("router.p4", "size = 3;", "size = 1024;");
    fabric.cli(1, "mirroring_add 470 2\n");
    refuses("", "`RouterIngress.forward` is in use");
    refuses("", "its mirror session 470 is in use");
}
