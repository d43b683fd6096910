//! Functions, imports, the library, and the names of switches and of the program's constants.

use tpc::monitor::{Monitor, Value};
use tpc::source::MemoryLoader;

use super::check_among;
use super::meaning::Network;
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        a_call_means_its_body_with_the_callers_names,
        an_argument_may_be_what_is_no_value,
        a_report_shows_the_call_and_its_arguments,
        each_use_is_a_property_of_its_own,
        each_property_of_the_library_does_as_it_says,
        imports_are_read_once_and_from_their_own_folder,
        mistakes_are_named,
        nested_calls_are_bounded,
        a_hash_of_a_list_is_that_of_its_items,
        a_project_gives_switches_and_constants,
    ]
}

fn all(source: &str) -> Vec<Monitor> {
    let (monitors, said) = check_among(source, &MemoryLoader::default());
    assert_eq!(said, "");
    monitors
}

/// The values that are reported on the path 1, 2, 3.
fn reported(source: &str) -> Vec<u128> {
    let outcomes = Network::of(all(source).remove(0)).send(&[1, 2, 3]);
    let values = outcomes.into_iter().flat_map(|it| it.fired).flat_map(|it| it.values);
    let scalars = values.flat_map(|value| match value {
        Value::Scalar(value) => vec![value],
        Value::List(items) => items,
    });
    scalars.collect()
}

fn a_call_means_its_body_with_the_callers_names() {
    let source = "
        const LIMIT = 2;
        def over(xs, low) = count(x in xs: x > low);
        def twice(a) = a + a;
        def narrow(bit<8> a) = a + 100;
        def shadows(LIMIT) = over(path, LIMIT) + limit();
        def limit() = LIMIT;
        def ones() = [1, 1];
        check {
            bit<16> x = 1;
            report(over(path, x), sum(x2 in path: over(path, x2)), twice(twice(x)), twice(1 + 2) * 2);
            report(narrow(200), shadows(0), ones()[1]);
        }";
    assert_eq!(reported(source), [2, 3, 4, 12, 44, 5, 1]);
}

fn an_argument_may_be_what_is_no_value() {
    let source = "
        control set<bit<9>> ports;
        control dict<(bit<8>, bit<8>), bit<8>> cost;
        sensor bit<8>[4] cells;
        const INSIDE = [10.0.0.0/8, 192.168.0.0/16];
        def has(collection, key) = key in collection;
        def at(table, key) = table[key];
        def ttl(header) = (bit<8>) header.ttl;
        check {
            cells[1] = 7;
            report(has(ports, ingress_port), has(10.0.0.0/8, 11.0.0.1), has(INSIDE, 192.168.1.1));
            report(has(path, s2), at(cost, (1, 2)), at(cells, 1), at(path, 2), ttl(%hdr.ipv4));
        }";
    assert_eq!(reported(source), [1, 0, 1, 1, 12, 7, 3, 60]);
    let [monitor] =
        &all(r#"property say(text) { check { reject(text, leaf_1); } } say("no");"#)[..]
    else {
        panic!()
    };
    assert_eq!(monitor.alerts[0].message.as_deref(), Some("no"));
}

fn a_report_shows_the_call_and_its_arguments() {
    let source = "
        control set<bit<9>> ports;
        def is_closed(port) = port not in ports;
        check { if (is_closed(egress_port) != is_closed(ingress_port)) reject; }";
    let labels = Vec::from_iter(all(source)[0].alerts[0].values.iter().map(|it| it.label.clone()));
    assert_eq!(
        labels,
        ["is_closed(egress_port)", "egress_port", "is_closed(ingress_port)", "ingress_port"]
    );
    assert_eq!(reported(source), [1, 258, 0, 1]);
}

fn each_use_is_a_property_of_its_own() {
    let monitors = all("
        control bit<16> via;
        control set<bit<9>> ports;
        when ingress_port == 1;
        waypoint(switch_id == s2);
        waypoint(switch_id == s4) when switch_id == s1;
        edge: waypoint(switch_id == via) when ingress_port not in ports;
        check { if (path_length > 3) reject; }");
    let names = Vec::from_iter(monitors.iter().map(|it| &it.name[..]));
    assert_eq!(names, ["property", "property-waypoint", "property-waypoint-2", "edge"]);
    assert!(monitors[1].statics.is_empty() && monitors[3].statics.len() == 2);
    let rejecting = |path: &[u16]| {
        let rejects =
            |it: &Monitor| Network::of(it.clone()).send(path).iter().any(|it| it.rejected);
        Vec::from_iter(monitors.iter().map(rejects))
    };
    assert_eq!(rejecting(&[1, 2, 3]), [false, false, true, false]);
    assert_eq!(rejecting(&[5, 1, 3, 5]), [true, true, false, false]);
    assert_eq!(all("loop_free();")[0].name, "property");
}

/// The examples try the others.
fn each_property_of_the_library_does_as_it_says() {
    for (source, good, bad) in [
        ("avoid(switch_id in [s4, s5]);", &[1, 2, 3][..], &[1, 5, 3][..]),
        ("max_length(2);", &[1, 2], &[1, 2, 3]),
        ("unchanged(@zone);", &[11, 12], &[11, 21, 12]),
        ("unreachable() when switch_id == s2;", &[1, 2], &[2, 1]),
        ("service_chain([s2, s4]);", &[1, 2, 3, 4], &[1, 4, 2]),
        ("exact_path([s1, leaf_1]);", &[1, 6], &[1, 6, 2]),
        (
            "egress_ports([258]) when switch_id == s1; x: unreachable() when switch_id == s2;",
            &[1],
            &[2],
        ),
    ] {
        let fires = |path| {
            let mut outcomes = all(source).into_iter().flat_map(|it| Network::of(it).send(path));
            outcomes.any(|it| !it.fired.is_empty())
        };
        assert_eq!([fires(good), fires(bad)], [false, true], "{source}");
    }
    assert!(all("no_drops();")[0].reads_dropped.is_some());
}

fn imports_are_read_once_and_from_their_own_folder() {
    let files = MemoryLoader::default()
        .with("lib/a.tpc", "import \"b.tpc\"; control bool unused; def a() = B + 1;")
        .with("lib/b.tpc", "\u{feff}const B = 4;\r\nproperty loop_free() { check { report(B); } }")
        .with("self.tpc", "import \"lib/../self.tpc\";")
        .with("peeks.tpc", "def peek() = own;")
        .with("runs.tpc", "check { reject; }");
    let source =
        "import \"lib/a.tpc\"; import \"./lib/b.tpc\"; loop_free(); check { report(a()); }";
    let (monitors, said) = check_among(source, &files);
    assert_eq!(said, "");
    assert!(monitors.iter().all(|it| it.statics.is_empty()));
    let first = |it: Monitor| Network::of(it).send(&[1]).remove(0).fired.remove(0).values.remove(0);
    assert_eq!(Vec::from_iter(monitors.into_iter().map(first)), [5, 4].map(Value::Scalar));
    for (source, error) in [
        ("import \"self.tpc\";", "imports itself"),
        ("import \"none.tpc\";", "cannot read `none.tpc`"),
        ("import \"runs.tpc\";", "an imported file checks nothing by itself"),
        ("import \"lib/b.tpc\"; const B = 1;", "`B` is declared twice"),
        ("import \"peeks.tpc\"; bool own; check { if (peek()) reject; }", "unknown name `own`"),
    ] {
        assert_has(&check_among(source, &files).1, error);
    }
}

fn mistakes_are_named() {
    for (source, said) in [
        ("def f(a) = g(a); def g(a) = f(a); check { report(f(1)); }", "`f` calls itself"),
        ("def f(a) = a; check { report(f(1, 2)); }", "`f` takes 1 argument"),
        ("def f(bool a) = a; check { report(f(path_length)); }", "expected `bool`, found `bit<8>`"),
        ("def f() = local; check { bit<8> local; report(f(), local); }", "unknown name `local`"),
        ("def f(a) = a + nothing; check { reject; }", "unknown name `nothing`"),
        ("def f(a) = a; check { reject; }", "warning: `f` is never used"),
        ("def f(a, b) = a; check { report(f(1, 2)); }", "warning: `b` is never read"),
        ("property p() { check { reject; } }", "warning: `property` checks nothing"),
        ("def hash(a) = a;", "`hash` is a built-in function"),
        ("def f(a) { }", "a function is written"),
        ("property p(a) { check { a = 1; } } p(1);", "cannot change `a`"),
        ("property p() { loop_free(); } p();", "goes at the top level"),
        ("check { loop_free(); }", "is a property, not a function"),
        ("waypiont(true);", "did you mean `waypoint`?"),
        ("waypoint(s4);", "write `switch_id == s4`"),
        ("egress_ports([true]);", "expected `bit<9>`, found `bool`"),
        ("valley_free(true);", "in this use"),
        ("a: loop_free(); a: unreachable();", "two properties are named `a`"),
        ("bool seen; waypoint(seen); check { reject; }", "belongs to this file's own blocks"),
        ("control bool spare; loop_free();", "warning: `spare` is never read"),
        ("avoid(switch_id == hub);", "`hub` is an unchecked switch"),
        ("avoid(switch_id == leaf_2);", "unknown name `leaf_2`"),
        ("control set<(prefix<8>, prefix<8>, prefix<8>)> s;", "a key may have 2 prefixes"),
        ("control set<prefx<8>> s;", "`prefx` is not a type of key"),
        ("var x;", "a `var` has a value"),
        ("check { report(hash(path, path)); }", "`hash` takes one list"),
    ] {
        assert_has(&check_among(source, &MemoryLoader::default()).1, said);
    }
    assert_eq!(
        reported("const s2 = 9; bit<8> def; bit<8> import = 1; check { report(s2, def, import); }"),
        [9, 0, 1]
    );
}

fn nested_calls_are_bounded() {
    let chain = |body: &str, length: usize| {
        let links = (1..=length)
            .map(|at| format!("def f{at}(a) = {};", body.replace('#', &format!("f{}", at - 1))));
        let source = format!(
            "def f0(a) = a; {} check {{ report(f{length}(path_length)); }}",
            String::from_iter(links)
        );
        check_among(&source, &MemoryLoader::default()).1
    };
    assert_eq!(chain("#(a + a)", 8), "");
    assert_has(&chain("#(a + a)", 24), "unrolls to more than");
    assert_has(&chain("#(a)", 200), "nests more than 128 deep");
}

fn a_hash_of_a_list_is_that_of_its_items() {
    let source = "bit<16>[] none; check { report(hash(path), hash(8w7, path, true), hash(none), hash([16w1, 16w2])); }";
    let crc =
        |bytes: &[u8]| u128::from(crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC).checksum(bytes));
    assert_eq!(
        reported(source),
        [crc(&[0, 1, 0, 2, 0, 3]), crc(&[7, 0, 1, 0, 2, 0, 3, 1]), 0, crc(&[0, 1, 0, 2])]
    );
}

fn a_project_gives_switches_and_constants() {
    let project = Project::example("slicing");
    let declarations = "enum bit<8> Proto { UDP = 17 }\nenum Plain { A }\n#define PORT (16w5_001)\nconst int<8> LOW = -2;\n";
    project.edit(
        "ipv4.p4",
        "const bit<8> PROTOCOL_TCP",
        &format!("{declarations}const bit<8> PROTOCOL_TCP"),
    );
    project.write(
        "names.tpc",
        "def is_udp(ip) = ip.protocol == %Proto.UDP && Proto.UDP == PROTOCOL_UDP;",
    );
    let condition = "is_udp(%hdr.ipv4) && %hdr.ports.dst == %PORT && %LOW == 254";
    project.write(
        "slicing.tpc",
        format!("import \"names.tpc\";\navoid(switch_id == s5) when {condition};"),
    );
    std::fs::remove_file(project.path("scenarios.toml")).unwrap();
    let run = project.run("sim names.tpc slicing.tpc", 0);
    assert_has(
        &run.out,
        "rejected by slicing at s5: entered a forbidden switch\n    slicing.tpc:2: avoid(",
    );
    assert_has(&run.out, "switch_id = s5");
    assert!(!run.err.contains("warning"), "{}", run.err);
    for (name, error) in [("%Proto.UPD", "did you mean `Proto.UDP`?"), ("%Plain.A", "is a `Plain`")]
    {
        project.write("slicing.tpc", format!("check {{ report({name}); }}"));
        assert_has(&project.run("check", 2).err, error);
    }
}
