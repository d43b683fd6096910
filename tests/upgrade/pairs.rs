//! Upgrades between random sets of properties, with packets in flight between any two steps.
//!
//! Half the runs are broken off at a random step. The next is planned from what the switches then hold: on to
//! the same project, back to the first, or on to a third.
//!
//! `TPC_UPGRADE_PAIRS` and `TPC_TOFINO_PAIRS` set the number of pairs, and `TPC_SEED` the first one's seed.

use std::collections::HashMap;

use fastrand::Rng;
use libtest_mimic::Trial;
use serde_json::{Value, json};
use tpc::backend::Manifest;
use tpc::driver::build::{Builder, Deployment, Record};
use tpc::driver::upgrade::{Stage, Upgrade, assume_running, plan};
use tpc::project::{Overrides, Project, Settings};
use tpc::source::{Context, MemoryLoader};

use super::simulated::{Loader, Network};
use crate::equivalence::linked::{CPU_PORT, programs};
use crate::equivalence::programs::{Edits, WRAPPING, cloning, recirculating};
use crate::support::generate::network::SWITCHES;
use crate::support::generate::{Case, setting};
use crate::support::needs;

pub fn trials() -> Vec<Trial> {
    vec![
        needs::trial("upgrade::pairs::on_bmv2", &[], || {
            run_all(false, setting("TPC_UPGRADE_PAIRS", 24))
        }),
        needs::trial("upgrade::pairs::on_tofino", &[], || {
            run_all(true, setting("TPC_TOFINO_PAIRS", 6))
        }),
    ]
}

#[derive(Debug, Default)]
struct Tally {
    pairs: u64,
    /// Seeds whose first or second project does not compile, and those whose bridge a Tofino cannot hold.
    passed_over: u64,
    too_large: u64,
    steps: usize,
    /// Packets that only the first build, the second or the third explains.
    told_apart: [usize; 3],
}

fn run_all(on_tofino: bool, pairs: u64) {
    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    for seed in setting("TPC_SEED", 0).. {
        if let Err(why) = Pair::new(seed, on_tofino).run(&mut tally) {
            println!("seed {seed}: {why}");
            failed.push(seed);
        }
        if tally.pairs + failed.len() as u64 >= pairs
            || tally.passed_over + tally.too_large > 10 * pairs
        {
            break;
        }
    }
    println!("{tally:?}");
    assert!(failed.is_empty(), "seeds that failed: {failed:?}");
    assert_eq!(tally.pairs, pairs);
    assert!(pairs < 6 || tally.told_apart[..2].iter().all(|&it| it as u64 > pairs));
}

struct Pair {
    random: Rng,
    case: Case,
    edits: Edits,
    /// Whether the last switch and its links are new.
    grows: bool,
    loader: Loader,
    cx: Context,
    manifests: HashMap<u32, Manifest>,
}

impl Pair {
    fn new(seed: u64, on_tofino: bool) -> Pair {
        let mut random = Rng::with_seed(!seed);
        // A Tofino's registers do not outlive its program.
        let mut case = Case::avoiding(seed, if on_tofino { &["sensor "] } else { &[] });
        case.add_properties(&mut random, 2, if on_tofino { &["sensor "] } else { &[] });
        let mut edits = match random.u8(..8) {
            0 => recirculating(on_tofino),
            1 => cloning(on_tofino),
            _ => Vec::new(),
        };
        let uses_prefix = case.uses_prefix || !edits.is_empty() && (on_tofino || random.bool());
        let is_wrapping = seed % 3 == 2;
        edits.extend(WRAPPING.into_iter().filter(|_| is_wrapping));
        let uses_prefix = uses_prefix && !is_wrapping;
        let (case, grows) = (Case { on_tofino, uses_prefix, ..case }, random.u8(..6) == 0);
        Pair {
            random,
            case,
            edits,
            grows,
            loader: Loader::default(),
            cx: Context::default(),
            manifests: HashMap::new(),
        }
    }

    /// Some of the case's properties, or none, in any mode and with any rollout.
    fn project(&mut self, is_smaller: bool) -> Option<Project> {
        let Pair { random, case, .. } = self;
        let mut files: HashMap<String, String> =
            case.files().into_iter().chain(programs(case)).collect();
        let program = files.get_mut(&programs(case)[0].0).unwrap();
        self.edits.iter().for_each(|(old, new)| *program = program.replace(old, new));
        let mut topology: Value = serde_json::from_str(&files["topology.json"]).unwrap();
        let mut values: Value = serde_json::from_str(&files["values.json"]).unwrap();
        let switches = topology["switches"].as_object_mut().unwrap();
        for switch in switches.values_mut() {
            (switch["cpu_port"], switch["cli_input"]) = (json!(CPU_PORT), json!("mirrors.txt"));
        }
        if is_smaller {
            let last = format!("s{SWITCHES}");
            switches.remove(&last);
            topology["links"].as_array_mut().unwrap().retain(|it| !it.to_string().contains(&last));
            values["switches"].as_object_mut().unwrap().remove(&last);
        }
        let share = if case.on_tofino { 3 } else { 5 };
        let chosen = case.properties.iter().filter(|_| random.u8(..10) < share).map(|it| &it.name);
        let chosen: Vec<&String> = chosen.collect();
        let rollouts = chosen.iter().map(|it| {
            format!(
                "{it} = '{}'",
                ["enforce", "enforce", "enforce", "monitor", "off"][random.usize(..5)]
            )
        });
        let rollout = format!("rollout = {{ {} }}", Vec::from_iter(rollouts).join(", "));
        let kept = files["tpc.toml"]
            .lines()
            .filter(|it| !it.starts_with("properties") && !it.starts_with("max_hops"));
        let own = [
            format!(
                "properties = {:?}",
                Vec::from_iter(chosen.iter().map(|it| format!("{it}.tpc")))
            ),
            format!("max_hops = {}", case.max_hops + random.u32(..2)),
            format!("mode = '{}'", ["hop", "edge", "auto"][random.usize(..3)]),
            rollout,
        ];
        let settings = Vec::from_iter(kept.map(String::from).chain(own)).join("\n");
        files.extend([
            ("tpc.toml".into(), settings),
            ("topology.json".into(), topology.to_string()),
            ("values.json".into(), values.to_string()),
            ("mirrors.txt".into(), "mirroring_add 1 1\nmirroring_add 2 2\n".into()),
        ]);
        let loader = files.into_iter().fold(MemoryLoader::default(), |it, (name, text)| {
            it.with(format!("case/{name}"), text)
        });
        let settings = Settings::resolve(&mut self.cx, &loader, Overrides::of("case"))
            .unwrap_or_else(|_| panic!("{}", self.cx.render()));
        Project::load(&mut self.cx, &loader, settings).ok()
    }

    fn remember(&mut self, deployment: &Deployment, record: &mut Record) {
        if let Some(manifest) = deployment.manifest.as_deref() {
            self.manifests.insert(manifest.report.build, manifest.clone());
            record.previous = Some(manifest.clone());
        }
    }

    fn run(mut self, tally: &mut Tally) -> Result<(), String> {
        let (first, second) = (self.project(self.grows), self.project(false));
        let mut record = Record::default();
        let linked = |pair: &mut Pair, project: &Project| match project.monitors.is_empty() {
            true => Builder::new(project).unlinked(&mut pair.cx).ok(),
            false => Builder::new(project).link(&mut pair.cx, Record::default().variation()).ok(),
        };
        let projects = first.zip(second).and_then(|(first, second)| {
            linked(&mut self, &second)?;
            Some((linked(&mut self, &first)?, first, second))
        });
        let Some((old, first, second)) = projects else {
            tally.passed_over += 1;
            return Ok(());
        };
        self.remember(&old, &mut record);
        let bare = Builder::new(&second).unlinked(&mut self.cx).unwrap();
        let mut start = || {
            let of = |at| if at < first.setups.len() { (&first, &old) } else { (&second, &bare) };
            Vec::from_iter((0..SWITCHES).map(|at| self.loader.start(of(at).0, of(at).1, at)))
        };
        let mut network = Network::new(&second.topology, start(), vec![start()]);

        let upgrade = match self.plan(&second, &mut record, &mut network, old.stored.as_deref()) {
            Err(why) if self.case.on_tofino && why.contains("does not fit a Tofino") => {
                tally.too_large += 1;
                return Ok(());
            }
            planned => planned?,
        };
        let steps = Vec::from_iter(
            upgrade.stages.iter().flat_map(|it| it.switches.iter().map(move |&at| (it, at))),
        );
        let taken =
            if self.random.bool() { steps.len() } else { self.random.usize(..=steps.len()) };
        self.take(&second, &steps[..taken], &mut network, tally)?;
        if self.case.on_tofino {
            self.undo(&second, &upgrade, &steps[..taken], (&first, &old), &mut network)?;
        } else {
            let third = self.project(false).filter(|it| linked(&mut self, it).is_some());
            let next = match self.random.u8(..3) {
                0 if !self.grows => &first,
                1 => third.as_ref().unwrap_or(&second),
                _ => &second,
            };
            let upgrade = self.plan(next, &mut record, &mut network, None)?;
            let steps = Vec::from_iter(
                upgrade.stages.iter().flat_map(|it| it.switches.iter().map(move |&at| (it, at))),
            );
            self.take(next, &steps, &mut network, tally)?;
            if !self.plan(next, &mut record, &mut network, None)?.stages.is_empty() {
                return Err("a finished upgrade leaves steps to take".into());
            }
        }
        network.drain()?;
        tally.pairs += 1;
        (0..3).for_each(|at| tally.told_apart[at] += network.told_apart[at]);
        Ok(())
    }

    /// Also adds the target to the builds that may explain a packet.
    fn plan(
        &mut self,
        project: &Project,
        record: &mut Record,
        network: &mut Network,
        compiled: Option<&tpc::backend::StoredBuild>,
    ) -> Result<Upgrade, String> {
        let observed = if self.case.on_tofino {
            assume_running(project, compiled.cloned())
        } else {
            network.observe()
        };
        self.cx.diagnostics.clear();
        let manifest_of = |build| self.manifests.get(&build).cloned();
        let planned =
            plan(&mut self.cx, &mut Builder::new(project), record, &observed, &manifest_of);
        let upgrade = planned.map_err(|_| self.cx.render())?;
        self.remember(&upgrade.target, record);
        if network.builds.len() < 3 {
            network.builds.push(Vec::from_iter(
                (0..SWITCHES).map(|at| self.loader.start(project, &upgrade.target, at)),
            ));
        }
        Ok(upgrade)
    }

    fn take(
        &mut self,
        project: &Project,
        steps: &[(&Stage, usize)],
        network: &mut Network,
        tally: &mut Tally,
    ) -> Result<(), String> {
        for &(stage, at) in steps {
            if stage.drains_to.is_some() && stage.switches[0] == at {
                network.drain()?;
            }
            self.send(network)?;
            network.replace(at, self.loader.start(project, &stage.deployment, at));
            self.send(network)
                .map_err(|why| format!("after {:?} on {at}: {why}", stage.purpose))?;
            tally.steps += 1;
        }
        Ok(())
    }

    /// A Tofino goes back by the same folders, in the other order and with a wait between two.
    fn undo(
        &mut self,
        project: &Project,
        upgrade: &Upgrade,
        taken: &[(&Stage, usize)],
        first: (&Project, &Deployment),
        network: &mut Network,
    ) -> Result<(), String> {
        for (number, stage) in
            upgrade.stages.iter().enumerate().rev().filter(|_| !self.grows).collect::<Vec<_>>()
        {
            network.drain()?;
            let earlier =
                number.checked_sub(1).map_or(first, |it| (project, &upgrade.stages[it].deployment));
            for &(_, at) in taken.iter().filter(|it| it.0.purpose == stage.purpose) {
                self.send(network)?;
                network.replace(at, self.loader.start(earlier.0, earlier.1, at));
                self.send(network)
                    .map_err(|why| format!("back from {:?} on {at}: {why}", stage.purpose))?;
            }
        }
        Ok(())
    }

    /// One packet goes all the way, as if the upgrade had stopped here. Another sets out, and stays in flight.
    fn send(&mut self, network: &mut Network) -> Result<(), String> {
        let mut draw = || {
            let packet = &self.case.packets[self.random.usize(..self.case.packets.len())];
            let is_controllers = !self.grows && self.random.u8(..10) == 0;
            (
                packet.steps[0].switch,
                if is_controllers { CPU_PORT } else { packet.steps[0].ingress_port },
                packet.frame(0),
            )
        };
        let [passing, staying] = [draw(), draw()];
        network.pass(passing.0, passing.1, passing.2)?;
        network.inject(staying.0, staying.1, staying.2);
        network.stir(&mut self.random, 2)
    }
}
