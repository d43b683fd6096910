//! Input past each limit in docs/limits.md gets a short error that names its file, in 1 GiB.

use std::process::Command;

use crate::support::oversize::{ladder, nested};
use crate::support::project::Output;
use crate::support::project::Project;

/// A file of the slicing example, what it becomes, and what the error must say.
type Case<'a> = (&'a str, String, &'a str);

fn capped(project: &Project, arguments: &str) -> Command {
    let mut shell = project.command_line("sh -c");
    shell.arg(format!("ulimit -v 1048576 && exec \"$0\" {arguments}"));
    shell.arg(env!("CARGO_BIN_EXE_tpc"));
    shell
}

#[track_caller]
fn are_refused<'a>(cases: impl IntoIterator<Item = Case<'a>>) {
    for (name, text, words) in cases {
        let project = Project::example("slicing");
        project.write(name, text);
        let said = Output::of(&mut capped(&project, "test"), 2).err;
        assert!(said.contains(words) && said.contains(name), "{name}, {words}:\n{said:.2000}");
        assert!(said.len() < 2000, "{name}, {words}: {} bytes", said.len());
    }
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        every_kind_of_file_has_a_size,
        json_and_toml,
        scenarios,
        properties,
        p4_programs,
        a_long_line_is_shown_near_the_fault_and_commands_no_terminal,
    ]
}

fn every_kind_of_file_has_a_size() {
    let names = ["tpc.toml", "values.toml", "scenarios.toml", "routed.json", "routes/s1.txt"];
    for name in names.into_iter().chain(["slicing.tpc", "router.p4", "ipv4.p4"]) {
        let project = Project::example("slicing");
        std::fs::File::create(project.path(name)).unwrap().set_len(4 << 30).unwrap();
        let said = Output::of(&mut capped(&project, "test"), 2).err;
        assert!(said.contains(&format!("{name}`: it is over 64 MiB")), "{said}");
    }
    are_refused([
        ("routes/s1.txt", "\n".repeat(4_000_001), "over 4000000 lines"),
        ("routes/s1.txt", "t\0a\0b\0l\0e\0".into(), "it is not text"),
        ("routes/s1.txt", format!("table_add{}", " a".repeat(600_000)), "over 1 MiB"),
    ]);
}

fn json_and_toml() {
    let value = |text: String| format!("[default]\nslice = {text}");
    are_refused([
        ("routed.json", nested("[", "", "]", 20_000), "nest more than 32 deep"),
        ("routed.json", format!("[{}0]", "0,".repeat(4_000_000)), "over 4000000 values"),
        ("values.toml", value(nested("[", "", "]", 40)), "nest more than 32 deep"),
        ("values.toml", value(nested("[", "", "]", 100_000)), "TOML"),
        ("values.toml", format!("{}a = 1", "a.".repeat(100_000)), "TOML"),
        ("values.toml", value(format!("[{}]", "0,".repeat(1_000_000))), "over 2000000 tokens"),
        ("values.toml", value(format!("[{}]", "{},".repeat(200_000))), "over 200000 lists"),
        ("values.toml", "#".repeat(17 << 20), "over 16 MiB"),
        ("values.toml", value("9".repeat(1 << 20)), "whole number"),
        ("values.toml", value(format!("0b{}", "1".repeat(1 << 20))), "whole number"),
        ("tpc.toml", format!("{} = 1", "k".repeat(1 << 20)), "unknown key"),
        ("tpc.toml", "max_hops = 256".into(), "from 1 to 255"),
    ]);
}

fn scenarios() {
    let send =
        |key: &str| format!("[[scenario]]\nname = 'a'\nsend = {{from = 'h1', to = 'h2', {key}}}");
    are_refused([
        ("scenarios.toml", send("count = 1_000_001"), "to 1000000"),
        ("scenarios.toml", send("payload = 65496"), "to 65495"),
        ("scenarios.toml", send(&format!("header = '{}'", "00".repeat(65_536))), "65535 bytes"),
    ]);
}

fn properties() {
    let test = |condition: String| format!("bit<8> x; check {{ if ({condition}) reject; }}");
    let loops = "bit<8>[200] a; bit<8> n; check { for (x in a) for (y in a) for (z in a) n += 1; }";
    let wide_list = r#"bit<128>[40] xs;
        telemetry { for (x in [1, 2, 3, 4, 5, 6, 7, 8]) xs.push(~(bit<128>)hash(queue_length, x)); }
        check { if (to_be_dropped) report("a", xs); }"#;
    // Equal values would share their bits.
    let reports = (0..30).map(|at| format!("report(\"a\", (bit<128>)queue_length - {at});"));
    let (name, reports) = ("slicing.tpc", String::from_iter(reports));
    are_refused([
        (name, test(nested("(", "true", ")", 2_000)), "nests more than 128"),
        (name, test(nested("(", "true", ")", 20_000)), "5000 tokens"),
        (name, format!("check {{ {} }}", "pass; ".repeat(60_000)), "100000 tokens"),
        (name, " ".repeat(2 << 20), "1 MiB"),
        (name, "bit<129> x; check { reject; }".into(), "128"),
        (name, "bit<8>[257] x; check { reject; }".into(), "256"),
        (name, loops.into(), "200000"),
        (name, "sensor bit<8>[1048577] x; check { reject; }".into(), "1048576"),
        (name, wide_list.into(), "the most is 256"),
        (name, format!("check {{ {reports} }}"), "384 bytes"),
    ]);
}

fn p4_programs() {
    let doubling = ladder("#define M0", "#define MNEW MOLD MOLD", 64);
    let controls =
        ladder("control c0() { apply {} }", "control cNEW() { cOLD() a; cOLD() b; apply {} }", 60);
    let name = "router.p4";
    are_refused([
        (name, "#include \"router.p4\"".into(), "200 levels of `#include`"),
        (name, format!("{doubling}\nM64"), "steps of macro expansion"),
        (name, ";".repeat(1_000_001), "1000000 tokens"),
        (name, format!("const bit<8> x = {};", nested("(", "1", ")", 100_000)), "256 levels"),
        (name, "const bit<16385> x = 1;".into(), "16384 bits"),
        (name, "header h { } struct s { h[16385] x; }".into(), "16384 elements"),
        (name, format!("struct {} {{ }}", "s".repeat(1 << 20)), "1000 letters"),
        (name, "#include <core.p4>\n".repeat(20_001), "more than"),
        (name, format!("const bit<8> x = 1{};", " + 1".repeat(2_001)), "2000 links"),
        (name, "header h { varbit<1048577> x; }".into(), "1048576 bits"),
        (name, ladder("struct s0 {}", "struct sNEW { sOLD a; }", 65), "64 levels of types"),
        (
            name,
            ladder("struct s0 { bit a; }", "struct sNEW { sOLD a; sOLD b; }", 60),
            "words in a type",
        ),
        (name, ladder("void f0() {}", "void fNEW() { fOLD(); }", 1_000), "through calls"),
        (name, ladder("void f0() {}", "void fNEW() { fOLD(); fOLD(); }", 60), "every call counted"),
        (name, controls + " control C(); package P(C c); P(c60()) main;", "20000 instances"),
    ]);
}

fn a_long_line_is_shown_near_the_fault_and_commands_no_terminal() {
    let project = Project::example("slicing");
    let padding = "1, ".repeat(1000);
    project.write(
        "values.toml",
        format!("\ndefault = {{ a = [{padding}], slice = 256, b = [{padding}] }}"),
    );
    let said = project.run("check", 2).err;
    let lines: Vec<Vec<char>> = said.lines().map(|line| line.chars().collect()).collect();
    let marks = lines.iter().position(|line| line.contains(&'^')).unwrap();
    let marked = lines[marks - 1].iter().zip(&lines[marks]).filter(|(_, mark)| **mark == '^');
    assert_eq!(marked.map(|(letter, _)| letter).collect::<String>(), "256");
    assert!(said.contains("values.toml:2:3029") && said.len() < 1000, "{said}");

    project.write("tpc.toml", "'a\u{9b}2J' = 1 # \u{9b}2J");
    let said = project.run("check", 2).err;
    assert!(said.contains("unknown key") && !said.contains('\u{9b}'), "{said:?}");
}
