//! A three-tier fabric with a rate limit for each class on every switch, and a flow for each switch.
//!
//! A pod has 14 leaves of one host each and 4 spines. A tenth of the switches are cores.

use std::fmt::Write;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::project::Project;

const LEAVES: usize = 14;
const SPINES: usize = 4;

#[derive(Clone, Copy)]
pub struct Fabric {
    /// A multiple of 20.
    pub switches: usize,
    pub classes: usize,
}

impl Fabric {
    fn pods(self) -> usize {
        self.switches / 20
    }

    fn hosts(self) -> usize {
        self.pods() * LEAVES
    }

    /// The sender and receiver of a flow, which are in different pods.
    fn ends(self, flow: usize) -> (usize, usize) {
        let from = flow % self.hosts();
        let onward = Rng::with_seed(flow as u64).usize(LEAVES..=self.hosts() - LEAVES);
        (from, (from + onward) % self.hosts())
    }

    /// Moves a flow to another of its leaf's uplinks than the one that it has.
    pub fn change(self, count: usize) -> String {
        let ((from, to), round) = (self.ends(count % self.hosts()), count / self.hosts());
        let (pod, port) = (to / LEAVES, 2 + (to / LEAVES + 1 + round) % SPINES);
        format!("l{from}: table_add routes forward 10.{pod}.{}.1/32 => {port}", to % LEAVES)
    }

    pub fn project(self) -> Project {
        let project = Project::copy_of("examples/common");
        project.write("tpc.toml", "p4 = 'router.p4'\ntopology = 'topology.json'\n");
        project.write("traffic.toml", self.traffic());
        let (random, cores) = (&mut Rng::with_seed(1), self.switches / 10);
        let (mut topology, mut links) = (json!({}), Vec::new());
        let mut add = |name: &str, routes: Vec<(String, usize)>| {
            let lines = routes
                .iter()
                .map(|(to, port)| format!("table_add routes forward {to} => {port}\n"));
            project.write(format!("{name}.txt"), String::from_iter(lines));
            let limits =
                (0..self.classes).map(|it| (format!("c{it}"), json!(random.u32(100..1000))));
            let limits = Value::Object(limits.collect());
            topology["switches"][name] =
                json!({ "cli_input": format!("{name}.txt"), "limits": limits });
        };
        let mut link = |near: String, far: String| {
            let delay =
                json!({ "distribution": "lognormal", "mean": 1 + links.len() % 5, "deviation": 1 });
            links.push(json!([near, far, delay, "10Gbps"]));
        };
        let pods = |port: &dyn Fn(usize) -> usize| {
            Vec::from_iter((0..self.pods()).map(|pod| (format!("10.{pod}.0.0/16"), port(pod))))
        };
        for host in 0..self.hosts() {
            let (pod, leaf) = (host / LEAVES, host % LEAVES);
            let own = vec![(format!("10.{pod}.{leaf}.1/32"), 1)];
            add(&format!("l{host}"), [pods(&|to| 2 + to % SPINES), own].concat());
            link(format!("h{host}"), format!("l{host}-p1"));
            for spine in 0..SPINES {
                link(format!("l{host}-p{}", 2 + spine), format!("p{pod}s{spine}-p{}", 1 + leaf));
            }
        }
        for (pod, spine) in (0..self.pods()).flat_map(|pod| (0..SPINES).map(move |it| (pod, it))) {
            let above = Vec::from_iter((spine..cores).step_by(SPINES));
            let own = (0..LEAVES).map(|leaf| (format!("10.{pod}.{leaf}.0/24"), 1 + leaf)).collect();
            let name = format!("p{pod}s{spine}");
            add(&name, [pods(&|to| 1 + LEAVES + (pod + to) % above.len()), own].concat());
            for (at, core) in above.iter().enumerate() {
                link(format!("{name}-p{}", 1 + LEAVES + at), format!("core{core}-p{}", 1 + pod));
            }
        }
        (0..cores).for_each(|core| add(&format!("core{core}"), pods(&|to| 1 + to)));
        for host in 0..self.hosts() {
            topology["hosts"][format!("h{host}")] =
                json!({ "ip": format!("10.{}.{}.1", host / LEAVES, host % LEAVES) });
        }
        topology["links"] = links.into();
        project.write("topology.json", topology.to_string());
        project
    }

    fn traffic(self) -> String {
        let mut text = "[classes]\n".to_owned();
        (0..self.classes)
            .for_each(|it| writeln!(text, "c{it} = '%hdr.ipv4.dscp == {it}'").unwrap());
        for flow in 0..self.switches {
            let ((from, to), class) = (self.ends(flow), flow % self.classes);
            writeln!(
                text,
                "[[flow]]\nname = 'f{flow}'\nfrom = 'h{from}'\nto = 'h{to}'\nclass = 'c{class}'"
            )
            .unwrap();
            writeln!(text, "load = {{ distribution = 'normal', mean = 80, deviation = 20 }}")
                .unwrap();
        }
        let (from, to) = self.ends(0);
        let queries = [
            "name = 'Bandwidth of every flow'; kind = 'bandwidth'; at_least = 100".to_owned(),
            "name = 'Mean latency of every flow'; kind = 'mean-latency'; at_most = 100".to_owned(),
            format!("name = 'Two classes from one host'; kind = 'compare'; from = 'h{from}'; higher = 'c0'; lower = 'c1'"),
            "name = 'Utilisation after every failure'; kind = 'utilisation'; at_most = 0.95".to_owned(),
            format!("name = 'Latency tail to one host'; kind = 'latency'; to = 'h{to}'; at_most = 100; probability = 0.001"),
            "name = 'Latency tail of every flow'; kind = 'latency'; at_most = 100; probability = 0.001".to_owned(),
        ];
        queries
            .iter()
            .for_each(|it| writeln!(text, "[[query]]\n{}", it.replace("; ", "\n")).unwrap());
        text
    }
}
