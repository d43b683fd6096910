//! A project's settings: `tpc.toml`, and what overrides it.

use std::path::{Path, PathBuf};

use super::int;
use super::link_down::LinkCommand;
use super::paths::{Input, Paths};
use super::rollout::Rule;
use super::snapshot::{OfSwitch, read_entries, read_unread};
use crate::backend::{self, DEFAULT_ETHER_TYPE, Encapsulation};
use crate::network::document::{self, Checked, Node};
use crate::network::entries::Unread;
use crate::network::topology::{Checker, Device};
use crate::place::Mode;
use crate::source::{Context, Loader, Reported};
use crate::{bits, p4, report};

/// Reports a second from each switch, where switches are real.
const DEFAULT_REPORT_RATE: u32 = 1000;
pub const MAX_REPORT_RATE: u32 = 100_000_000;

const KEYS: &[&str] = &[
    "properties",
    "invariants",
    "p4",
    "include",
    "define",
    "topology",
    "values",
    "mode",
    "max_hops",
    "target",
    "ether_type",
    "encapsulation",
    "rollout",
    "report_rate",
    "report_path",
    "output",
    "format",
    "scenarios",
    "assume",
    "link_down",
    "traffic",
    "origin",
    "entries",
    "unread",
];

pub const MODES: &[(&str, Mode)] =
    &[("hop", Mode::Hop), ("edge", Mode::Edge), ("last-hop", Mode::Edge), ("auto", Mode::Auto)];

pub const TARGETS: &[(&str, Target)] = &[
    ("bmv2", Target::Bmv2),
    ("tofino", Target::Tofino),
    ("tofino2", Target::Tofino2),
    ("pna", Target::Pna),
    ("xdp", Target::Xdp),
];

pub const FORMATS: &[(&str, Format)] = &[("text", Format::Text), ("json", Format::Json)];

pub const ENCAPSULATIONS: &[(&str, Option<Encapsulation>)] =
    &[("auto", None), ("tag", Some(Encapsulation::Tag)), ("prefix", Some(Encapsulation::Prefix))];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    Bmv2,
    Tofino,
    Tofino2,
    Pna,
    Xdp,
}

impl Target {
    /// The checker that it gives to hosts, unless this is a kind of switch.
    pub fn checker(self) -> Option<Checker> {
        match self {
            Target::Pna => Some(Checker::Pna),
            Target::Xdp => Some(Checker::Xdp),
            Target::Bmv2 | Target::Tofino | Target::Tofino2 => None,
        }
    }

    /// The kind of switch, unless this is a checker on hosts.
    pub fn device(self) -> Option<Device> {
        match self {
            Target::Bmv2 => Some(Device::Bmv2),
            Target::Tofino => Some(Device::Tofino),
            Target::Tofino2 => Some(Device::Tofino2),
            Target::Pna | Target::Xdp => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

/// What takes the place of `tpc.toml`'s keys. The paths may name that file, or its folder.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub paths: Vec<PathBuf>,
    pub p4: Option<PathBuf>,
    pub include: Vec<PathBuf>,
    pub define: Vec<String>,
    pub topology: Option<PathBuf>,
    pub values: Option<PathBuf>,
    pub mode: Option<Mode>,
    pub max_hops: Option<u32>,
    pub target: Option<Target>,
    pub ether_type: Option<u16>,
    pub encapsulation: Option<Option<Encapsulation>>,
    pub rollout: Vec<Rule>,
    pub report_rate: Option<u32>,
    pub output: Option<PathBuf>,
    pub format: Option<Format>,
    pub int: int::Overrides,
}

impl Overrides {
    /// Nothing but a project's folder.
    pub fn of(project: impl Into<PathBuf>) -> Overrides {
        Overrides { paths: vec![project.into()], ..Overrides::default() }
    }
}

pub fn ether_type(text: &str) -> Result<u16, &'static str> {
    const LOWEST: u16 = 0x0600;
    match bits::parse_number(text).and_then(|number| u16::try_from(number).ok()) {
        Some(report::ETHER_TYPE) => Err("this EtherType marks reports"),
        Some(value) if value >= LOWEST => Ok(value),
        _ => Err("an EtherType is a number from 0x0600 to 0xFFFF"),
    }
}

#[derive(Debug, Clone)]
pub struct Settings {
    /// The folder of `tpc.toml`, or else the current one.
    pub folder: PathBuf,
    /// Where Makefiles and `traffic.toml` are looked for: that folder, unless this is a snapshot.
    pub origin: PathBuf,
    pub properties: Vec<Input>,
    pub invariants: Vec<Input>,
    pub scenarios: Vec<Input>,
    pub packet_tests: Vec<Input>,
    pub p4: Option<Input>,
    pub p4_options: p4::Options,
    pub topology: Option<Input>,
    pub values: Option<Input>,
    pub mode: Mode,
    pub max_hops: Option<u32>,
    pub target: Option<Target>,
    pub ether_type: u16,
    pub encapsulation: Option<Encapsulation>,
    /// Absent for tpc's own telemetry.
    pub int: Option<backend::int::Options>,
    pub rollout: Vec<Rule>,
    /// As the user gave it; 0 lifts the limit.
    pub report_rate: Option<u32>,
    /// Whether every `reject` and `report` lists `path`.
    pub report_path: bool,
    pub output: Option<PathBuf>,
    pub format: Format,
    /// What proofs may take for granted of the packets that hosts send.
    pub assume: Vec<String>,
    /// What tells the switch at each end of a failed link.
    pub link_down: Vec<LinkCommand>,
    /// The flows and queries of `tpc sla`.
    pub traffic: Option<Input>,
    /// Command files that replace what the topology loads.
    pub entries: Vec<OfSwitch<Input>>,
    /// What a snapshot could not read.
    pub unread: Vec<OfSwitch<Vec<Unread>>>,
}

impl Settings {
    /// Where `compile` writes, and the commands for running switches look.
    pub fn output_folder(&self) -> PathBuf {
        self.output.clone().unwrap_or_else(|| self.folder.join("build"))
    }

    /// Where the running build's manifest may be. `-o` may name a folder for this run's results,
    /// and a snapshot has no build of its own, so the origin's comes second.
    pub fn build_folders(&self) -> [PathBuf; 2] {
        [self.output_folder(), self.origin.join("build")]
    }

    /// The limit on reports. Only real switches have one that the user has not asked for.
    pub fn report_limit(&self, for_real_switches: bool) -> Option<u32> {
        let usual = for_real_switches.then_some(DEFAULT_REPORT_RATE);
        self.report_rate.or(usual).filter(|&rate| rate > 0)
    }

    pub fn resolve(
        cx: &mut Context,
        loader: &dyn Loader,
        given: Overrides,
    ) -> Result<Settings, Reported> {
        let paths = cx.check(Paths::sort(loader, &given.paths, given.p4.clone()))?;
        let mut project = ProjectFile { loader, root: None, folder: PathBuf::new() };
        if let Some(path) = paths.project_file(loader) {
            let file = cx.load(loader, &path, None)?;
            project.root = Some(document::parse_toml(cx, file)?);
            project.folder = path.parent().unwrap_or(Path::new("")).to_owned();
        }
        cx.check(Settings::merge(given, paths, &project))
    }

    fn merge(given: Overrides, paths: Paths, project: &ProjectFile) -> Checked<Settings> {
        project.root.iter().try_for_each(|root| root.allow_only(&[KEYS, int::KEYS].concat()))?;
        let int = given.int.resolve(project.root.as_ref())?;
        let target = given.target.or(project.get("target", |it| it.choice(TARGETS))?);
        let input = |flag: Option<PathBuf>, key| {
            Ok(flag.map(Input::given).or(project.get(key, |node| project.input(node))?))
        };
        let inputs = |named: Vec<Input>, key| {
            let listed = project.list(key, |node| project.input(node))?;
            Checked::Ok(if named.is_empty() { listed } else { named })
        };
        let mut scenarios = inputs(paths.scenarios.clone(), "scenarios")?;
        if !paths.packet_tests.is_empty() {
            scenarios = paths.scenarios;
        } else if scenarios.is_empty() && project.get("scenarios", |_| Ok(()))?.is_none() {
            scenarios = project.usual_scenarios();
        }
        let own_ether_type =
            |node: &Node| ether_type(node.scalar()?).map_err(|why| node.error(why));
        Ok(Settings {
            folder: project.folder.clone(),
            origin: input(None, "origin")?.map_or(project.folder.clone(), |it| it.path),
            entries: project
                .get("entries", |it| read_entries(it, &project.folder))?
                .unwrap_or_default(),
            unread: project.get("unread", read_unread)?.unwrap_or_default(),
            properties: inputs(paths.properties, "properties")?,
            invariants: inputs(paths.invariants, "invariants")?,
            scenarios,
            packet_tests: paths.packet_tests,
            p4: input(paths.programs.into_iter().next(), "p4")?,
            p4_options: project.p4_options(given.include, given.define)?,
            topology: input(given.topology, "topology")?,
            values: input(given.values, "values")?,
            mode: match given.mode.or(project.get("mode", |it| it.choice(MODES))?) {
                None | Some(Mode::Auto) if int.is_some() => Mode::Edge,
                mode => mode.unwrap_or_default(),
            },
            int,
            max_hops: given.max_hops.or(project.get("max_hops", |it| it.between(1, 255))?),
            target,
            ether_type: (given.ether_type.or(project.get("ether_type", own_ether_type)?))
                .unwrap_or(DEFAULT_ETHER_TYPE),
            encapsulation: (given.encapsulation)
                .or(project.get("encapsulation", |it| it.choice(ENCAPSULATIONS))?)
                .flatten(),
            rollout: [project.get("rollout", Rule::read)?.unwrap_or_default(), given.rollout]
                .concat(),
            report_rate: (given.report_rate)
                .or(project.get("report_rate", |it| it.between(0, MAX_REPORT_RATE))?),
            report_path: project.get("report_path", Node::boolean)?.unwrap_or(false),
            output: input(given.output, "output")?.map(|output| output.path),
            format: given
                .format
                .or(project.get("format", |it| it.choice(FORMATS))?)
                .unwrap_or(Format::Text),
            traffic: input(None, "traffic")?,
            link_down: project.list("link_down", LinkCommand::read)?,
            assume: project.list("assume", |node| node.text().map(str::to_owned))?,
        })
    }
}

struct ProjectFile<'a> {
    loader: &'a dyn Loader,
    root: Option<Node>,
    folder: PathBuf,
}

impl ProjectFile<'_> {
    fn get<T>(&self, key: &str, read: impl FnOnce(&Node) -> Checked<T>) -> Checked<Option<T>> {
        self.root.as_ref().and_then(|root| root.get(key)).map(read).transpose()
    }

    fn list<T>(&self, key: &str, read: impl Fn(&Node) -> Checked<T>) -> Checked<Vec<T>> {
        Ok(self.get(key, |list| list.one_or_more().iter().map(read).collect())?.unwrap_or_default())
    }

    fn input(&self, node: &Node) -> Checked<Input> {
        let path = self.folder.join(node.path()?);
        Ok(Input { path, named_at: Some(node.span) })
    }

    fn usual_scenarios(&self) -> Vec<Input> {
        let single =
            Some(self.folder.join("scenarios.toml")).filter(|path| self.loader.is_file(path));
        let paths =
            single.into_iter().chain(self.loader.list(&self.folder.join("scenarios"), "toml"));
        paths.filter(|_| self.root.is_some()).map(Input::given).collect()
    }

    /// The given folders are searched first, and their macros replace those of the same name.
    fn p4_options(
        &self,
        mut include_dirs: Vec<PathBuf>,
        macros: Vec<String>,
    ) -> Checked<p4::Options> {
        include_dirs.extend(self.list("include", |node| Ok(self.input(node)?.path))?);
        let mut defines: Vec<(String, Option<String>)> = Vec::new();
        for text in
            self.list("define", |node| node.text().map(str::to_owned))?.iter().chain(&macros)
        {
            let (name, value) =
                text.split_once('=').map_or((&text[..], None), |(it, v)| (it, Some(v)));
            defines.retain(|(earlier, _)| earlier != name);
            defines.push((name.to_owned(), value.map(str::to_owned)));
        }
        Ok(p4::Options { include_dirs, defines, ..p4::Options::default() })
    }
}
