//! What properties do, as the evaluator runs them.

use std::collections::HashMap;

use tpc::monitor::{Block, Evaluation, Field, Hop, Monitor, Sensors, Static, Switch, Trace, Value};

use super::compile;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        expressions_have_their_stated_values,
        statements_have_their_stated_effects,
        the_trace_form_is_the_hop_form_with_guards,
        a_rejection_ends_the_run,
        a_full_list_overflows_at_its_statement,
        path_overflows_only_where_it_is_read,
        when_is_judged_on_the_first_switch_alone,
        fields_are_read_where_their_block_runs,
        sensors_outlive_packets_and_stay_on_their_switch,
        a_dropped_packet_is_checked_only_on_request,
        a_report_shows_what_its_conditions_read,
        a_monitor_prints_with_its_sugar_removed,
    ]
}

const MAX_HOPS: u32 = 4;

/// Its `@zone` is its id's tens digit, and every field is 64 less its id on arrival, and one less after.
struct TestSwitch(u16);

impl Switch for TestSwitch {
    fn field(&self, _: &Field, block: Block) -> u128 {
        64 - u128::from(self.0) - u128::from(block == Block::Checker)
    }

    fn lookup(&self, variable: &Static, keys: &[u128]) -> Vec<u128> {
        match (&variable.name[..], keys) {
            ("zone", []) => vec![(self.0 / 10).into()],
            ("ports", [1 | 2]) => vec![1],
            ("cost", [1, 2]) => vec![12],
            ("route", [7]) => vec![1, 2, 3],
            _ => Vec::new(),
        }
    }
}

pub struct Network {
    pub monitor: Monitor,
    sensors: HashMap<u16, Sensors>,
    drops_at_the_end: bool,
}

impl Network {
    pub fn new(source: &str) -> Self {
        Network::of(compile(source))
    }

    pub fn of(monitor: Monitor) -> Self {
        Network { monitor, sensors: HashMap::new(), drops_at_the_end: false }
    }

    pub fn send(&mut self, path: &[u16]) -> Vec<Evaluation> {
        let mut trace = Trace::new(&self.monitor, MAX_HOPS);
        let visits = path.iter().enumerate().map(|(index, id)| {
            let is_last = index + 1 == path.len();
            let hop = Hop {
                switch_id: *id,
                last_hop: is_last && !self.drops_at_the_end,
                to_be_dropped: is_last && self.drops_at_the_end,
                ingress_port: 1,
                egress_port: 258,
                ..Hop::default()
            };
            trace.visit(&hop, &TestSwitch(*id), self.sensors.entry(*id).or_default())
        });
        visits.collect()
    }

    /// The values of every alert, with a `/` between switches.
    fn shown(&mut self, path: &[u16]) -> String {
        let text = |value: &Value| match value {
            Value::Scalar(value) => value.to_string(),
            Value::List(items) => format!("{items:?}"),
        };
        let hops = self.send(path).into_iter().map(|outcome| {
            let values = outcome.fired.iter().flat_map(|fired| &fired.values);
            values.map(text).collect::<Vec<_>>().join(" ")
        });
        hops.collect::<Vec<_>>().join("/")
    }

    fn dropped_at(&mut self, path: &[u16]) -> Option<usize> {
        self.send(path).iter().position(Evaluation::drops)
    }
}

const DECLARATIONS: &str = "
    bit<8> a = 200; bit<8> b = 100; bit<16> wide = 300; bit<8> zero; bool yes = true;
    bit<8>[4] xs = [5, 9, 5]; bit<16>[] ys; const bit<8>[2] PRIMES = [2, 3]; const N = 2 + 1;
    control set<bit<8>> ports; control dict<(bit<8>, bit<8>), bit<8>> cost;
    control dict<bit<8>, bit<16>[]> route;";

fn shown_at_the_end(statements: &str) -> String {
    let shown = Network::new(&format!("{DECLARATIONS} check {{ {statements} }}")).shown(&[1, 2, 3]);
    shown.trim_start_matches('/').into()
}

fn expressions_have_their_stated_values() {
    for (expressions, values) in [
        ("a + b, a + wide, b - a, a * 2, -b, ~a", "44 500 156 144 156 55"),
        ("a / 7, a % 7, a / zero, a % zero, a %b", "28 4 0 0 0"),
        ("a |+| b, b |-| a, a << 1, a >> 3, a << 300, a >> b", "255 0 144 25 0 0"),
        ("a ++ b, a[7:4], wide[8:8], (bit<4>) a, (bit<16>) a + b", "51300 12 1 8 300"),
        ("a & b != 64, a | b ^ 1 & 3, 1 + 2 * 3 << 1, b < a == yes", "0 237 14 1"),
        ("a <= 200, a >= 201, a > b, a != b, not yes, !yes || yes && false", "1 0 1 1 0 0"),
        (
            "(bool) a, (bool) zero, (bit<1>) yes, yes ? a : wide, !yes ? 1 : yes ? 2 : 3",
            "1 0 1 200 2",
        ),
        (
            "0x1F, 0b101, 1_000, 8w255 + 1, 5us, 1.5ms, 2s, N",
            "31 5 1000 0 5000 1500000 2000000000 3",
        ),
        ("10.0.1.1, 0a:00:00:00:00:Ff, ::1, fe80::1 >> 112", "167772417 10995116278015 1 65152"),
        ("a == -56, a & ~0xf, (200 + 100) / 2 + zero", "1 192 150"),
        ("10.1.2.3 in 10.0.0.0/8, 11.0.0.0 in 10.0.0.0/8, wide in 0.0.0.0/0", "1 0 1"),
        ("2001:db8::5 in 2001:DB8::/32, wide in [10.0.0.0/8, 0.0.1.0/24]", "1 1"),
        (
            "a in [1, 200], a not in [1, 200], a in [], 3 in PRIMES, 9 in xs, wide in xs",
            "1 0 0 1 1 0",
        ),
        ("2 in ports, a in ports, egress_port in ports, ingress_port in @ports", "1 0 0 1"),
        (
            "cost[1, 2], cost[(1, 2)], cost[2, 1], route[7], route[(8)], route[7][1]",
            "12 12 0 [1, 2, 3] [] 2",
        ),
        ("xs[1], xs[3], xs[a], PRIMES[1], path[0], %path[path_length - 1]", "9 0 0 3 1 3"),
        ("length(xs), length ys, length xs + 1, length %path, length(PRIMES)", "3 0 4 3 2"),
        ("min(xs), max(xs), sum(xs), min(ys), min(a, b, 7), max(a, wide)", "5 9 19 0 7 300"),
        ("abs(b - a), abs(a - 10), abs a, abs b, abs(-3)", "100 190 56 100 3"),
        ("distinct(xs), distinct(path), distinct(ys)", "0 1 1"),
        (
            "path == [1, 2, 3], path == route[7], xs != [5, 9], ys == [], xs == [5, 9, 5, 0]",
            "1 1 1 1 0",
        ),
        (
            "all(x in xs: x > 4), any(x in xs: x > 9), count(x in xs: x == 5), all(y in ys: false)",
            "1 0 2 1",
        ),
        (
            "sum(x in xs: x * 20), max(x in xs: 10 - x), any(x in xs: any(p in path: p + 6 == x))",
            "124 5 1",
        ),
        ("hash(8w0x31, 64w0x3233343536373839), hash((9w0x31)) == hash(16w0x31)", "3421780262 1"),
        ("switch_id, %path_length, first_hop, last_hop, path", "3 3 0 1 [1, 2, 3]"),
    ] {
        assert_eq!(shown_at_the_end(&format!("report({expressions});")), values, "{expressions}");
    }
}

fn statements_have_their_stated_effects() {
    for (statements, values) in [
        (
            "a += 60; b -= 1; wide |= 3; zero &= 1; yes &= false; report(a, b, wide, yes);",
            "4 99 303 0",
        ),
        ("ys.append(1); ys.append(2); ys.push(3); report(ys);", "[3, 1, 2]"),
        ("xs[1] += 1; xs[3] = 1; xs[a] = 1; report(xs);", "[5, 10, 5]"),
        ("ys = xs; xs = [b]; report(xs, ys);", "[100] [5, 9, 5]"),
        ("for (x in xs) { xs = []; zero += x; x = 0; } report(zero, xs);", "19 []"),
        ("ys = [1, 2]; for (x, y in xs, ys) wide += x * y; report(wide);", "323"),
        ("ys = [300, a, -1]; report(ys, ys == [300, a, 65535]);", "[300, 200, 65535] 1"),
        ("for (x in [1, a]) if (x + x < wide) zero += 1; report(zero);", "2"),
        ("for (x in xs) report(x);", "5"),
        ("for (x in [1, 2]) { bit<8> fresh; fresh += x; zero += fresh; } report(zero);", "3"),
        ("if (a == 1) report(1); elif (a == 200) report(2); else report(3);", "2"),
        ("if (a == 1) report(1); else if (a == 2) report(2); else { report(3); }", "3"),
        ("if (yes) if (!yes) report(1); else report(2);", "2"),
        ("bit<8> n = length(xs); bit<8> length = n; bit<8> switch = length; report(switch);", "3"),
        ("bit<8> switch_id = 9; report(switch_id, %switch_id);", "9 3"),
        ("report((a, b)); pass; /* report(1); */ // report(2);\n", "200 100"),
    ] {
        assert_eq!(shown_at_the_end(statements), values, "{statements}");
    }
}

fn the_trace_form_is_the_hop_form_with_guards() {
    let trace_form = "bit<8> n = 1; init { n += 10; } telemetry { n += 1; } check { report(n); }";
    assert_eq!(Network::new(trace_form).shown(&[1, 2, 3]), "//14");
    let hop_form = "bit<8> n = 1;
        for s in path { checker { report(n, s); } sensor { n = n * 2; } init { n += 1; } }";
    assert_eq!(Network::new(hop_form).shown(&[1, 2, 3]), "4 1/10 2/22 3");
}

fn a_rejection_ends_the_run() {
    let mut network = Network::new(
        "bit<8> zone; for switch in path {
            init { if (first_hop) zone = @zone; }
            checker { if (zone != @zone) reject(\"wrong zone\", zone, @zone); report(0); }
        }",
    );
    assert_eq!(network.dropped_at(&[11, 12, 13]), None);
    assert_eq!(network.dropped_at(&[11, 22, 13]), Some(1));
    assert_eq!(network.shown(&[11, 22, 13]), "0/1 2/");
}

fn a_full_list_overflows_at_its_statement() {
    for (statement, hop) in [("two.push(1);", 2), ("each.append(1);", 4), ("two = path;", 2)] {
        let source =
            format!("bit<16>[2] two; bit<16>[] each; telemetry {{ if (true) {statement} }}");
        let outcomes = Network::new(&source).send(&[1, 2, 3, 4, 5, 6]);
        let overflows: Vec<_> = outcomes.iter().map(|outcome| outcome.overflow).collect();
        assert_eq!(overflows.iter().flatten().count(), 1);
        assert_eq!(&source[overflows[hop].unwrap().range()], statement);
    }
}

fn path_overflows_only_where_it_is_read() {
    let mut network = Network::new("check { if (switch_id == 5) if (path[0] == 9) reject; }");
    assert_eq!(network.dropped_at(&[1, 2, 3, 5]), None);
    assert_eq!(network.dropped_at(&[1, 2, 3, 4, 6]), None);
    assert_eq!(network.dropped_at(&[1, 2, 3, 4, 5]), Some(4));
}

fn when_is_judged_on_the_first_switch_alone() {
    let mut network = Network::new("when @zone == 1; when switch_id != 12; check { reject; }");
    assert_eq!(network.dropped_at(&[11, 22]), Some(1));
    assert_eq!(network.dropped_at(&[22, 11]), None);
    assert_eq!(network.dropped_at(&[12, 11]), None);
}

fn fields_are_read_where_their_block_runs() {
    let source = "header@hdr.ipv4.ttl bit<8> ttl;
        for switch in path { init { report(ttl); } checker { report(%hdr.ipv4.ttl); } }";
    assert_eq!(Network::new(source).shown(&[1, 2]), "63 62/62 61");
}

fn sensors_outlive_packets_and_stay_on_their_switch() {
    let mut network = Network::new(
        "sensor bit<8> seen; sensor bit<8>[2] by_hop;
         telemetry { seen += 1; by_hop[path_length] += 1; report(seen, by_hop[1]); }",
    );
    assert_eq!(network.shown(&[1, 2, 1]), "1 1/1 0/2 2");
    assert_eq!(network.shown(&[2, 1]), "2 1/3 2");
}

fn a_dropped_packet_is_checked_only_on_request() {
    for (values, shown) in [("egress_port", "/"), ("egress_port, to_be_dropped", "/511 1")] {
        let mut network = Network::new(&format!("check {{ report({values}); }}"));
        network.drops_at_the_end = true;
        assert_eq!(network.shown(&[1, 2]), shown);
    }
}

fn a_report_shows_what_its_conditions_read() {
    let monitor = compile(
        "bit<8> n; check {
            if (n > @limit[ingress_port]) { if (any(s in path: @bad[s] && n == 1)) pass; else reject; }
            report;
        }",
    );
    let labels = |alert: usize| monitor.alerts[alert].values.iter().map(|value| &value.label[..]);
    assert_eq!(
        labels(0).collect::<Vec<_>>(),
        ["@limit[ingress_port]", "ingress_port", "n", "path"]
    );
    assert_eq!(labels(1).count(), 0);
}

fn a_monitor_prints_with_its_sugar_removed() {
    let monitor = compile(
        "sensor bit<8>[4] load; bit<16>[] seen; when %hdr.ipv4.dst in 10.0.0.0/8;
         telemetry { seen.append(ingress_port); load[switch_id] += 1; }
         check { if (@firewall not in seen || egress_port in [1, 2]) reject(\"no\", seen); }",
    );
    let expected = "\
control bit<16> firewall;
sensor bit<8>[4] load;
tele bit<16>[] seen;
local bit<16> item'1;
when (%hdr.ipv4.dst & 4278190080) == 167772160;
for switch in path {
    checker {
        seen.append((bit<16>) %ingress_port);
        load[%switch_id] = load[%switch_id] + 1;
        if (%last_hop) {
            if (!any(item'1 in seen: item'1 == @firewall) || ((%egress_port == 1) || (%egress_port == 2))) {
                reject(\"no\", seen);
            }
        }
    }
}
";
    assert_eq!(monitor.to_string(), expected);
}
