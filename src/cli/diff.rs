//! `tpc diff`.

use std::path::PathBuf;

use serde::Serialize;

use super::deployment::Deployer;
use super::project::Project;
use super::proof::{
    Answer, ProofFlags, Replay, Subject, why_cut, why_stopped, why_unconfirmed, write_files,
};
use super::settings::{Flags, Format, Settings};
use super::{Session, Verdict, printable};
use crate::host::capture::capture_of;
use crate::host::{Clock, Terminal};
use crate::scenario::describe;
use crate::source::{Context, Diagnostic, Reported};
use crate::verify::diff::{Comparison, Outcome, Side, bits_of};
use crate::verify::logic::Bit;
use crate::verify::walk::{Net, Sender, Source};
use crate::verify::{Finding, Witness, World, classes};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project that says what should happen: a folder with a tpc.toml
    view: PathBuf,
    /// The project that should do the same. Hosts are matched by name
    physical: PathBuf,
    /// Headers or fields that may differ, such as hdr.ipv4.ttl
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    ignore: Vec<String>,
    #[command(flatten)]
    proof: ProofFlags,
    /// The most classes of packets to list
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    max_classes: u32,
    /// A folder in which to write each witness as a capture
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// How results are written
    #[arg(long, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Report {
    answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    differences: Vec<Difference>,
    /// Whether there are classes beyond those listed.
    more: bool,
}

#[derive(Serialize)]
struct Difference {
    from: Vec<String>,
    conditions: Vec<String>,
    view: Fate,
    physical: Fate,
    changed: Vec<String>,
    witness: Example,
    /// Why it may not be real.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

#[derive(Serialize)]
struct Fate {
    delivered: Vec<String>,
    loops: bool,
    path: Vec<String>,
}

#[derive(Serialize)]
struct Example {
    from: String,
    packet: String,
    frame: String,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let clock = Clock::start(arguments.proof.timeout);
    let view = load(session, &arguments.view, &arguments.proof);
    let physical = load(session, &arguments.physical, &ProofFlags::default());
    let (subjects, cx) = ([&view?, &physical?], &mut session.cx);
    let switches = [subjects[0].switches(cx)?, subjects[1].switches(cx)?];
    let (nets, world) =
        (switches.each_ref().map(|it| it.net()), &arguments.proof.world(&clock.watch));
    check_ignored(cx, &nets, &arguments.ignore)?;
    let sender = &Sender::new(world, nets[0].topology.hosts.len());
    let sent = subjects[0].traffic(cx, world, &nets[0], sender)?;
    let sent = pair_hosts(cx, &nets, sent)?;
    session.show_diagnostics();

    let sides = [0, 1].map(|at| {
        let (net, links) = (&nets[at], subjects[at].loop_links());
        Side { net, walk: net.walk(world, &sent[at], (&mut (), ()), links) }
    });
    let comparison = &Comparison::new(world, sides, &arguments.ignore);
    let (report, frames) = Lister { world, subjects, sender, comparison }
        .list(&mut session.cx, arguments.max_classes)?;
    drop(clock);

    if let Some(folder) = &arguments.output {
        let files = frames
            .iter()
            .zip(1..)
            .map(|(it, at)| Ok((format!("difference-{at}.pcap"), capture_of(it)?)));
        let files: Vec<_> = session.check(files.collect())?;
        let number = |name: &str| {
            name.strip_prefix("difference-")?.strip_suffix(".pcap")?.parse::<u32>().ok()
        };
        write_files(session, folder, &files, |name| number(name).is_some())?;
    }
    match arguments.format {
        Format::Json => session.terminal.json(&report),
        Format::Text => report.show(&mut session.terminal),
    }
    Ok(if report.answer == Answer::Holds { Verdict::Passed } else { Verdict::Failed })
}

/// Without its properties, and with only the assumptions of `flags`.
fn load(session: &mut Session, path: &PathBuf, flags: &ProofFlags) -> Result<Subject, Reported> {
    if !path.is_dir() && !path.ends_with(super::settings::PROJECT_FILE) {
        let error = Diagnostic::error(format!("`{}` is not a project", path.display()));
        return Err(session.cx.error(error.hint("name a folder with a tpc.toml")));
    }
    let mut settings =
        Settings::resolve(session, Flags { paths: vec![path.clone()], ..Flags::default() })?;
    (settings.properties, settings.rollout, settings.assume) = Default::default();
    let project = Project::load(session, settings)?;
    Subject::new(session, project, flags, None)
}

fn check_ignored(cx: &mut Context, nets: &[Net; 2], ignored: &[String]) -> Result<(), Reported> {
    let models = nets.iter().flat_map(|net| net.switches.iter().flatten());
    match ignored
        .iter()
        .find(|path| models.clone().all(|(model, _)| bits_of(model, path).is_none()))
    {
        Some(path) => Err(cx.error(Diagnostic::error(format!(
            "`{path}` is not a header or a header's field in either project"
        )))),
        None => Ok(()),
    }
}

/// What the hosts that both networks have send into each.
fn pair_hosts(
    cx: &mut Context,
    [view, physical]: &[Net; 2],
    sent: Vec<(Source, Bit)>,
) -> Result<[Vec<(Source, Bit)>; 2], Reported> {
    let theirs =
        physical.sources().into_iter().map(|it| (&physical.topology.hosts[it.host].name, it));
    let (mut theirs, mut alone) = (indexmap::IndexMap::<_, _>::from_iter(theirs), Vec::new());
    let mut paired = [Vec::new(), Vec::new()];
    for (source, when) in sent {
        let name = &view.topology.hosts[source.host].name;
        match theirs.swap_remove(name) {
            Some(other) => {
                paired.iter_mut().zip([source, other]).for_each(|(list, it)| list.push((it, when)))
            }
            None => alone.push(name),
        }
    }
    if paired[0].is_empty() {
        return Err(cx.error(
            Diagnostic::error("the projects have no host in common")
                .note("hosts are matched by name"),
        ));
    }
    for name in alone.into_iter().chain(theirs.into_keys()) {
        cx.warn(Diagnostic::warning(format!(
            "`{name}` is in only one project, so what it sends is not compared"
        )));
    }
    for (net, source) in [view, physical]
        .into_iter()
        .flat_map(|net| net.other_sources().into_iter().map(move |it| (net, it)))
    {
        let name = &net.topology.hosts[source.host].name;
        cx.warn(Diagnostic::warning(format!(
            "only what `{name}` sends on its first link is compared"
        )));
    }
    Ok(paired)
}

struct Lister<'a> {
    world: &'a World,
    subjects: [&'a Subject; 2],
    sender: &'a Sender,
    comparison: &'a Comparison<'a>,
}

impl Lister<'_> {
    /// With the frame of each witness.
    fn list(&self, cx: &mut Context, most: u32) -> Result<(Report, Vec<Vec<u8>>), Reported> {
        let (world, logic, sides) = (self.world, &self.world.logic, &self.comparison.sides);
        let mut report =
            Report { answer: Answer::Holds, reason: None, differences: Vec::new(), more: false };
        // What was cut short has no outcome, unless that is a loop.
        let unfinished = sides.each_ref().map(|side| {
            logic.and(logic.any(side.walk.cuts.iter().map(|cut| cut.when)), !side.walk.looping)
        });
        let truncated = logic.any(sides.iter().map(|side| side.truncated(world)));
        let mut left = logic.all([self.comparison.differs, !logic.any(unfinished), !truncated]);
        let (hosts, mut frames) = (&sides[0].net.topology.hosts, Vec::new());
        while let Finding::Found(witness) =
            world.find(left, &|it| it.ordinary(hosts, Some(self.sender)))
        {
            report.more = report.differences.len() == most as usize;
            if report.more {
                break;
            }
            let alike = self.comparison.alike(&witness.solution);
            let class = classes::grow(world, sides[0].net, self.sender, &witness.solution, alike);
            left = logic.and(left, !class.packets);
            let mut difference = self.describe(cx, &witness)?;
            difference.from = class.senders.iter().map(|&at| hosts[at].name.clone()).collect();
            difference.conditions = class.conditions;
            report.answer = report.answer.max(if difference.reason.is_some() {
                Answer::Unknown
            } else {
                Answer::Violated
            });
            report.differences.push(difference);
            frames.push(witness.packet);
        }
        let gap = sides.iter().find_map(|side| side.walk.gap(world, !side.walk.looping));
        report.reason = gap.map(|cut| why_cut(cut, &cx.sources));
        if report.reason.is_none() && logic.may(truncated) {
            report.reason =
                Some("some frames are truncated, and their bytes were not compared".to_owned());
        }
        if logic.is_stopped() {
            report.reason = Some(why_stopped(world));
        }
        report.answer = report.answer.max(if report.reason.is_some() {
            Answer::Unknown
        } else {
            Answer::Holds
        });
        Ok((report, frames))
    }

    fn describe(&self, cx: &mut Context, witness: &Witness) -> Result<Difference, Reported> {
        let Witness { solution, packet, .. } = witness;
        let from = &self.subjects[0].project.topology.hosts
            [solution.count(&self.world.logic, &self.sender.choice)]
        .name;
        let mut is_confirmed = true;
        let mut fate = |at: usize| {
            let (side, project) = (&self.comparison.sides[at], &self.subjects[at].project);
            let (outcome, topology) = (side.outcome(self.world, solution), &project.topology);
            let host =
                topology.hosts.iter().position(|host| host.name == *from).unwrap_or_default();
            let mut deployer = Deployer::new(project);
            let deployment = deployer.unlinked(cx)?;
            let replay = Replay::run(cx, &mut deployer, &deployment, (host, packet))?;
            let mut seen: Vec<_> = replay
                .deliveries
                .into_iter()
                .map(|(at, it)| (&topology.hosts[at].name[..], it))
                .collect();
            seen.sort();
            let Outcome { deliveries, loops } = outcome;
            is_confirmed &= (replay.loops || !loops)
                && (seen == deliveries || replay.loops && seen.len() > deliveries.len());
            let path = side
                .walk
                .route(self.world, solution)
                .into_iter()
                .map(|at| topology.switches[at].name.clone());
            Ok(Fate {
                delivered: deliveries.iter().map(|it| it.0.to_owned()).collect(),
                loops,
                path: path.collect(),
            })
        };
        Ok(Difference {
            from: Vec::new(),
            conditions: Vec::new(),
            view: fate(0)?,
            physical: fate(1)?,
            changed: self.comparison.changed_fields(solution),
            witness: Example {
                from: from.clone(),
                packet: describe(packet),
                frame: hex::encode(packet),
            },
            reason: (!is_confirmed).then(|| why_unconfirmed(witness)),
        })
    }
}

/// `a, b, c and 5 more`.
fn some_of(names: &[String], separator: &str) -> String {
    const MOST: usize = 12;
    match names.len().checked_sub(MOST) {
        None | Some(0) => names.join(separator),
        Some(more) => format!("{} and {more} more", names[..MOST].join(separator)),
    }
}

impl Fate {
    fn text(&self) -> String {
        let fate = match (&self.delivered[..], self.loops) {
            (_, true) => "loops".to_owned(),
            ([], _) => "dropped".to_owned(),
            (hosts, _) => format!("delivered to {}", some_of(hosts, ", ")),
        };
        format!("{fate} (path: {})", some_of(&self.path, " "))
    }
}

impl Report {
    fn show(&self, terminal: &mut Terminal) {
        for (difference, number) in self.differences.iter().zip(1..) {
            let Difference { from, conditions, view, physical, changed, witness, reason } =
                difference;
            terminal.line(printable(&format!("{number}. from {}", some_of(from, ", "))));
            let lines = [
                (
                    "where",
                    if conditions.is_empty() {
                        "any packet".to_owned()
                    } else {
                        conditions.join(", ")
                    },
                ),
                ("view", view.text()),
                ("physical", physical.text()),
                ("changed", some_of(changed, ", ")),
                ("witness", format!("{} sends {}", witness.from, witness.packet)),
                ("unknown", reason.clone().unwrap_or_default()),
            ];
            for (label, text) in lines.into_iter().filter(|(_, text)| !text.is_empty()) {
                terminal.line(format!("   {label:<9}{}", printable(&text)));
            }
        }
        let classes = match self.differences.len() {
            1 => "1 class of packets".to_owned(),
            count => format!("{count} classes of packets"),
        };
        let summary = match (self.answer, self.more) {
            (Answer::Holds, _) => "The networks treat every packet alike.".to_owned(),
            (Answer::Unknown, _) => "It is unknown whether the networks differ.".to_owned(),
            (Answer::Violated, false) => format!("The networks differ on {classes}."),
            (Answer::Violated, true) => {
                format!("The networks differ on more than {classes}; `--max-classes` lists more.")
            }
        };
        terminal.line(summary);
        self.reason.iter().for_each(|it| {
            terminal.line(printable(&format!("Not every packet was compared: {it}.")))
        });
    }
}
