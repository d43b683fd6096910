//! Suggestions against seeded changes to one entry. The simulator says whether a change alters
//! where a packet goes, so the judge shares nothing with the proofs.

use std::collections::BTreeSet;
use std::path::Path;

use fastrand::Rng;
use libtest_mimic::Trial;
use tpc::driver::build::{Builder, Deployment};
use tpc::driver::run::{Emission, Engine, Packet, run_on_simulator};
use tpc::host::Disk;
use tpc::host::bmv2::{Bmv2, TOOLS};
use tpc::network::entries::{ActionCall, Command, EntryAction, KeyMatch};
use tpc::network::topology::Port;
use tpc::project::{self, Overrides, Settings};
use tpc::scenario::{Absent, ordinary_packets};
use tpc::source::Context;

use super::clos::Clos;
use crate::bmv2::tutorials::{EXERCISES, seeded_traffic};
use crate::support::generate::setting;
use crate::support::needs;
use crate::support::project::Project;

/// How many changes are drawn, at most, for each that is wanted.
const DRAWS: u64 = 20;

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::support::trials![changes_to_a_fat_tree_are_caught];
    trials.extend(
        crate::support::trials![needs &[needs::CORPUS]; changes_to_the_tutorials_are_caught],
    );
    trials.extend(
        crate::support::trials![needs &[TOOLS, &[needs::CORPUS]].concat(); real_switches_agree],
    );
    trials
}

/// A network with its suggestions, and packets to send through it.
struct Subject {
    name: String,
    folder: Project,
    project: project::Project,
    probes: Vec<(usize, Vec<u8>)>,
}

fn load(cx: &mut Context, paths: &[&Path]) -> project::Project {
    let given = Overrides { paths: paths.iter().map(Into::into).collect(), ..Overrides::default() };
    let settings = Settings::resolve(cx, &Disk::default(), given).unwrap();
    project::Project::load(cx, &Disk::default(), settings).unwrap()
}

impl Subject {
    fn new(cx: &mut Context, name: String, folder: Project, hosts_apart: usize) -> Subject {
        let said = folder.run("suggest -o suggested --format json", 0).json();
        println!(
            "{name}: {} properties, {} bytes",
            said["properties"].as_array().unwrap().len(),
            said["telemetry_bytes"]
        );
        let project = load(cx, &[&folder.path("suggested")]);
        let (topology, hosts) = (&project.topology, 0..project.topology.hosts.len());
        let pairs = hosts
            .clone()
            .step_by(hosts_apart)
            .flat_map(|from| hosts.clone().map(move |to| (from, to)));
        let frames = pairs.flat_map(|(from, to)| {
            ordinary_packets(topology, from, to).into_iter().map(move |it| (from, it))
        });
        Subject { name, probes: frames.collect(), folder, project }
    }

    fn fat_tree(cx: &mut Context) -> Subject {
        let k = setting("TPC_FAT_TREE", 4) as usize;
        let (clos, folder) = (Clos::fat_tree(k), Clos::fat_tree(k).project());
        clos.spread(&folder);
        Subject::new(cx, format!("a fat tree of {} switches", clos.switch_count()), folder, k / 2)
    }

    fn tutorial(cx: &mut Context, position: usize) -> Subject {
        let (exercise, within, special) = EXERCISES[position];
        let home = needs::corpus().unwrap().join("p4lang/tutorials/exercises").join(exercise);
        let (program, topology) =
            (home.join(format!("solution/{exercise}.p4")), home.join(within).join("topology.json"));
        let folder = Project::empty();
        folder.write("tpc.toml", format!("p4 = {program:?}\ntopology = {topology:?}"));
        let mut subject = Subject::new(cx, format!("{exercise} {within}"), folder, 1);
        let (folder, topology) = (&subject.folder, &subject.project.topology);
        folder.write("traffic.toml", seeded_traffic(topology, special));
        let project = load(cx, &[&folder.path("suggested"), &folder.path("traffic.toml")]);
        let scenarios = project.scenarios(cx, &Disk::default(), Absent::Refused).unwrap();
        subject.probes.extend(scenarios[0].packets().map(|(host, frame)| (host, frame.to_vec())));
        subject
    }

    /// The ports by which a packet leaves switches, and whether it is reported.
    fn fate(&self, deployment: &Deployment, emissions: &[Emission]) -> (Vec<(usize, Port)>, bool) {
        let is_report = |it: &&Emission| {
            deployment.report_in(&self.project.topology, it.switch, it.port, &it.frame).is_some()
        };
        let (reports, others): (Vec<_>, Vec<_>) = emissions.iter().partition(is_report);
        let mut ports = Vec::from_iter(others.iter().map(|it| (it.switch, it.port)));
        ports.sort();
        (ports, !reports.is_empty())
    }

    /// How many of `wanted` changes were found, and how many of those are caught. An `engine` runs
    /// the unchanged network, and each change that the simulator finds to matter.
    fn sweep(&self, cx: &mut Context, wanted: u64, engine: Option<&dyn Engine>) -> [u64; 2] {
        let mut builder = Builder::new(&self.project);
        let usual = builder.usual(cx).unwrap();
        let mut fates = |cx: &mut Context,
                         deployment: &Deployment,
                         packets: &[Packet],
                         engine: Option<&dyn Engine>| {
            let mut emitted =
                cx.quietly(|cx| run_on_simulator(cx, &mut builder, deployment, packets))?;
            if let Some(engine) = engine {
                let real = engine.run(cx, &self.project, deployment, packets, &[], &emitted);
                emitted = real.unwrap_or_else(|_| panic!("{}", cx.render()));
            }
            Some(Vec::from_iter(emitted.iter().map(|it| self.fate(deployment, it))))
        };
        let all = Vec::from_iter(self.probes.iter().map(|(host, frame)| (*host, &frame[..])));
        let before = fates(cx, &usual, &all, engine).unwrap();
        assert!(
            before.iter().all(|it| !it.1),
            "{} reports a packet though nothing has changed",
            self.name
        );

        let (random, mut found, mut caught) = (&mut Rng::with_seed(setting("TPC_SEED", 0)), 0, 0);
        for _ in 0..DRAWS * wanted {
            let mut changed = usual.clone();
            let Some((switch, what)) =
                change(&self.project, &mut changed, random).filter(|_| found < wanted)
            else {
                continue;
            };
            // A large network keeps no state, so only the packets that left that switch need be sent.
            let matters =
                |at: &usize| all.len() < 200 || before[*at].0.iter().any(|it| it.0 == switch);
            let chosen = Vec::from_iter((0..all.len()).filter(matters));
            let packets = Vec::from_iter(chosen.iter().map(|&at| all[at]));
            let moved = |after: Vec<(Vec<_>, bool)>| {
                let pairs =
                    chosen.iter().zip(after).filter(|(at, after)| before[**at].0 != after.0);
                Vec::from_iter(pairs.map(|it| it.1.1))
            };
            let mut reported = fates(cx, &changed, &packets, None).map(moved).unwrap_or_default();
            if !reported.is_empty() && engine.is_some() {
                reported = moved(fates(cx, &changed, &packets, engine).unwrap());
            }
            found += u64::from(!reported.is_empty());
            caught += u64::from(reported.contains(&true));
            if !reported.is_empty() && !reported.contains(&true) {
                println!("  missed on {}: {what}", self.project.topology.switches[switch].name);
            }
        }
        println!("  caught {caught} of {found}");
        [found, caught]
    }
}

/// Deletes one of the user's entries, or changes a key or an argument, or gives it another action.
fn change(
    project: &project::Project,
    deployment: &mut Deployment,
    random: &mut Rng,
) -> Option<(usize, String)> {
    let own = project.setups.iter().enumerate().flat_map(|(switch, setup)| {
        let commands = setup.iter().flat_map(|it| it.commands.iter().enumerate());
        commands.filter(|it| matches!(it.1, Command::TableAdd(_))).map(move |it| (switch, it.0))
    });
    let (switch, at) = random.choice(Vec::from_iter(own))?;
    let (catalog, commands) = (
        &project.setups[switch].as_ref()?.program.catalog,
        &mut deployment.setups[switch].as_mut()?.commands,
    );
    let before = format!("{:?}", commands[at]);
    let Command::TableAdd(entry) = &mut commands[at] else { return None };
    let (table, EntryAction::Direct(call)) = (catalog.table(&entry.table)?, &mut entry.action)
    else {
        return None;
    };
    match random.u8(..6) {
        0 => return Some((switch, format!("deleted {:?}", commands.remove(at)))),
        1 => {
            let key = random.usize(..entry.keys.len());
            let width = table.keys[key].field.width;
            match &mut entry.keys[key] {
                KeyMatch::Exact(value) => {
                    *value ^= num_bigint::BigUint::from(1u8) << random.u32(..width.min(3))
                }
                KeyMatch::Prefix { value, length } => {
                    *value ^= num_bigint::BigUint::from(1u8) << (width - *length + random.u32(..2))
                }
                _ => return None,
            }
        }
        2 => {
            let other = random.choice(["MyIngress.drop", "NoAction", "RouterIngress.drop"])?;
            table.actions.get(other)?;
            *call = ActionCall { action: other.to_owned(), arguments: Vec::new() };
        }
        _ => {
            let parameters = &table.actions.get(&call.action)?.parameters;
            let parameter = random.choice(0..parameters.len())?;
            let ports =
                BTreeSet::from_iter(project.topology.switches[switch].roles.keys().copied());
            match parameters[parameter].width {
                9 => call.arguments[parameter] = random.choice(ports)?.into(),
                width => {
                    call.arguments[parameter] ^=
                        num_bigint::BigUint::from(1u8) << random.u32(..width.min(2))
                }
            }
        }
    }
    Some((switch, format!("{before} to {:?}", commands[at])))
}

#[track_caller]
fn assert_most_are_caught(counts: impl IntoIterator<Item = [u64; 2]>) {
    let [found, caught] = counts.into_iter().fold([0, 0], |a, b| [a[0] + b[0], a[1] + b[1]]);
    println!("in all, caught {caught} of {found}");
    assert!(found > 0 && 100 * caught >= 95 * found, "caught {caught} of {found}");
}

fn changes_to_a_fat_tree_are_caught() {
    let cx = &mut Context::default();
    assert_most_are_caught([Subject::fat_tree(cx).sweep(cx, setting("TPC_CASES", 20), None)]);
}

fn changes_to_the_tutorials_are_caught() {
    let cx = &mut Context::default();
    let each = (0..EXERCISES.len())
        .map(|at| Subject::tutorial(cx, at).sweep(cx, setting("TPC_CASES", 10), None));
    assert_most_are_caught(each);
}

/// By default only the first exercise, since each network takes a run of p4c.
fn real_switches_agree() {
    let (cx, bmv2) = (&mut Context::default(), Bmv2::temporary().unwrap());
    let count = setting("TPC_BMV2_CASES", 1) as usize;
    let each = (0..count.min(EXERCISES.len() + 1)).map(|at| {
        let subject =
            if at < EXERCISES.len() { Subject::tutorial(cx, at) } else { Subject::fat_tree(cx) };
        subject.sweep(cx, 1, Some(&bmv2))
    });
    assert_most_are_caught(each);
}
