//! Whatever path a packet takes through a program, INT changes no byte and loses no entry.
//!
//! The program runs on `s2`, between `h1 - s1` on its port 1, `s3 - h2` on port 2 and `h3` on port 3.

use libtest_mimic::Trial;
use serde_json::json;
use tpc::network::entries::{Catalog, write_commands};
use tpc::network::topology::Endpoint;

use super::node::{Engine, assert_same, on, rig};
use super::packet::Packet;
use crate::support::rig::{Program, Rig, executable, start, topology};
use crate::support::simple_switch::SimpleSwitch;

pub fn trials() -> Vec<Trial> {
    on(Engine::SWITCHES, "transparency::on_every_packet_path", on_every_packet_path)
}

fn on_every_packet_path(engine: Engine) {
    let host = |n| json!({ "ip": format!("10.0.0.{n}/8"), "mac": format!("02:00:00:00:00:0{n}") });
    let network = topology(json!({
        "hosts": { "h1": host(1), "h2": host(2), "h3": host(3) },
        "switches": { "s2": {}, "s1": {}, "s3": {} },
        "links": [["h1", "s1-p1"], ["s1-p2", "s2-p1"], ["s2-p2", "s3-p1"], ["s3-p2", "h2"], ["s2-p3", "h3"]],
    }));
    let (paths, wire) = (Program::read("int/paths.p4"), Program::read("int/wire.p4"));
    let property = r#"bit<9>[] ports; telemetry { ports.append(ingress_port); } check { report(path, ports); }"#;
    let rig = Rig { programs: vec![&paths, &wire], ..rig(&network, &wire, property) };
    let build = rig.built();
    let (mut unlinked, mut linked) = (rig.unlinked().unwrap(), rig.run(&build).unwrap());

    let mut inputs = Vec::new();
    for (preferences, host) in (0..128).flat_map(|preferences| [(preferences, 0), (preferences, 2)])
    {
        let mut frame = Packet::udp().frame();
        frame[5] = preferences;
        let [expected, seen] =
            [&mut unlinked, &mut linked].map(|it| it.send(Endpoint::Host(host), &frame));
        assert!(seen.out == expected.out, "{preferences:07b}:\n{expected}became\n{seen}");
        assert!(
            seen.fired().iter().all(|it| it.starts_with("report")),
            "{preferences:07b}: {seen}"
        );
        let at_s3 = seen.reports.iter().filter(|report| report.switch_id == 3);
        let shown = at_s3
            .map(|it| format!("{} {}", it.fired[0].values["path"], it.fired[0].values["ports"]));
        let copies = expected.out.iter().filter(|(to, _)| *to == Endpoint::Host(1));
        let path = if host == 0 { "[s1, s2, s3] [1, 1, 1]" } else { "[s2, s3] [3, 1]" };
        assert_eq!(shown.collect::<Vec<_>>(), vec![path; copies.count()], "{preferences:07b}");
        inputs.extend(
            seen.arrivals.into_iter().filter(|it| it.0 == 0).map(|(_, port, frame)| (port, frame)),
        );
    }
    if engine == Engine::Bmv2 {
        let text = &build.programs[build.switches[0].as_ref().unwrap().program].text;
        let (program, commands) = (Program::from_text(text).unwrap(), rig.commands(&build, 0));
        let mut simulated = start(&executable(&program).unwrap(), &commands);
        let expected = inputs.iter().flat_map(|(port, it)| simulated.process(*port, it).frames);
        let compiled =
            crate::support::p4c::compile_text(text).unwrap_or_else(|said| panic!("{said}"));
        let script = write_commands(&commands, &Catalog::new(&program.parsed.program));
        let real =
            SimpleSwitch::from_json(compiled.json()).replay(&script, &inputs, [1, 2, 3, 511]);
        assert_same(real.unwrap(), expected.collect());
    }
}
