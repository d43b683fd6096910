//! `tpc init`.

use std::path::{Path, PathBuf};

use super::project::Project;
use super::settings::{Flags, PROJECT_FILE, Settings};
use super::starter::{self, PROPERTY, VALUES};
use super::{Session, Verdict};
use crate::host::{Disk, Staging};
use crate::source::{Diagnostic, Reported, read_text};

const P4APP: &str = "p4app.json";
const TOPOLOGY: &str = "topology.json";

#[derive(clap::Args)]
pub struct Arguments {
    /// An empty folder, or one with a P4 program and its topology, as the P4 tutorials and p4-utils lay them out
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The forwarding program, relative to DIR, where there are several
    #[arg(long, value_name = "FILE")]
    p4: Option<PathBuf>,
    /// The topology, relative to DIR, where there are several
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,
}

/// The user's files that `tpc.toml` names.
struct Network {
    /// Absent where the topology names the programs.
    program: Option<PathBuf>,
    topology: Option<PathBuf>,
}

impl Network {
    fn files(&self) -> impl Iterator<Item = (&str, &PathBuf)> {
        let keys = [("p4", &self.program), ("topology", &self.topology)].into_iter();
        keys.filter_map(|(key, path)| Some((key, path.as_ref()?)))
    }

    fn project_file(&self) -> String {
        let mut text = format!("properties = [\"{}\"]\n", PROPERTY.0);
        for (key, path) in self.files() {
            text += &format!("{key} = {}\n", toml::Value::from(&path.to_string_lossy()[..]));
        }
        text + &format!("values = \"{}\"\n", VALUES.0)
    }
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let folder = &arguments.folder;
    let (network, more_files, summary) = if is_blank(&arguments) {
        let [program, topology] = [starter::PROGRAM, starter::TOPOLOGY].map(|it| Some(it.0.into()));
        let summary = "a starter network, with a router, routes and scenarios".to_owned();
        (Network { program, topology }, starter::NETWORK, summary)
    } else {
        let network = session.check(find(&arguments))?;
        let names: Vec<_> = network.files().map(|(_, path)| path.display().to_string()).collect();
        (network, &[][..], names.join(" and "))
    };
    let project_file = network.project_file();
    let files = [&[(PROJECT_FILE, &project_file[..]), PROPERTY, VALUES], more_files].concat();
    session.check(write_new(folder, &files, &session.disk))?;
    session
        .terminal
        .line(format_args!("wrote {PROJECT_FILE}, {} and {} for {summary}", PROPERTY.0, VALUES.0));
    session.terminal.flush();

    // The files stay if the user's own have errors, as an unfinished exercise does.
    let settings =
        Settings::resolve(session, Flags { paths: vec![folder.clone()], ..Flags::default() })?;
    Project::load(session, settings)?.require_programs(&mut session.cx)?;
    session.terminal.line(match network.topology {
        Some(_) => "next, in that folder: `tpc sim` to simulate, or `tpc up` for Mininet",
        None => {
            "next, in that folder: `tpc compile`; `tpc sim` also needs a `topology` in tpc.toml"
        }
    });
    Ok(Verdict::Passed)
}

fn write_new(folder: &Path, files: &[starter::File], disk: &Disk) -> Result<(), Diagnostic> {
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
        let error = Diagnostic::error(format!("`{}` exists", path.display()));
        return Err(error.note("`tpc init` replaces nothing"));
    }
    let mut staging = Staging::new(folder)?;
    files.iter().try_for_each(|(name, text)| staging.create(name, text.as_bytes(), disk))?;
    staging.commit(&[])
}

/// Whether there is no sign of a network that the user means.
fn is_blank(Arguments { folder, p4, topology }: &Arguments) -> bool {
    let mut near = Disk::folders(folder).into_iter().chain([folder.clone()]);
    (p4.is_none() && topology.is_none() && !folder.is_file())
        && topologies(folder).is_empty()
        && near.all(|folder| Disk::list(&folder, "p4").is_empty())
}

fn find(arguments: &Arguments) -> Result<Network, Diagnostic> {
    let folder = &arguments.folder;
    if !folder.is_dir() {
        return Err(Diagnostic::error(format!("`{}` is not a folder", folder.display())));
    }
    let named =
        |flag: &Option<PathBuf>, variable| flag.clone().or_else(|| makefile_path(folder, variable));
    let topology = match named(&arguments.topology, "TOPO") {
        Some(path) => Some(path),
        None => only_one(topologies(folder), "topologies", "--topology")?,
    };
    // A p4app.json names its own programs.
    let names_programs =
        topology.as_ref().is_some_and(|path| text_of(&folder.join(path)).contains("\"p4_src\""));
    let program = match named(&arguments.p4, "DEFAULT_PROG") {
        None if !names_programs => {
            Some(only_one(programs(folder), "P4 programs", "--p4")?.ok_or_else(|| {
                Diagnostic::error(format!("`{}` has no P4 program", folder.display()))
                    .hint("name one with `--p4`")
            })?)
        }
        given => given,
    };

    let network = Network { program, topology };
    let absent = network.files().map(|(_, path)| folder.join(path)).find(|path| !path.is_file());
    match absent {
        Some(path) => Err(Diagnostic::error(format!("`{}` is not a file", path.display()))),
        None => Ok(network),
    }
}

/// A file's text in any encoding that `tpc` reads, or nothing.
fn text_of(path: &Path) -> String {
    read_text(&Disk::default(), path).unwrap_or_default()
}

/// The file that the folder's Makefile gives to `variable`, as the tutorials' do.
fn makefile_path(folder: &Path, variable: &str) -> Option<PathBuf> {
    let text = text_of(&folder.join("Makefile"));
    let mut values = text.lines().filter_map(|line| {
        let (name, value) = line.split('#').next()?.split_once('=')?;
        (name.trim_end_matches(['?', ':']).trim() == variable).then(|| PathBuf::from(value.trim()))
    });
    values.rfind(|path| folder.join(path).is_file())
}

fn relative(folder: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_owned())).collect()
}

/// Those in the folder itself or, lacking any, one level down.
fn topologies(folder: &Path) -> Vec<PathBuf> {
    let own = [P4APP, TOPOLOGY].into_iter().find(|name| folder.join(name).is_file());
    let below = Disk::folders(folder).into_iter().map(|inner| inner.join(TOPOLOGY));
    own.map_or_else(
        || relative(folder, below.filter(|path| path.is_file())),
        |name| vec![name.into()],
    )
}

fn programs(folder: &Path) -> Vec<PathBuf> {
    let is_whole =
        |path: &PathBuf| text_of(path).replace(char::is_whitespace, "").contains(")main;");
    let mut lists = ["", "p4src"].into_iter().map(|inner| {
        relative(folder, Disk::list(&folder.join(inner), "p4").into_iter().filter(is_whole))
    });
    lists.find(|found| !found.is_empty()).unwrap_or_default()
}

fn only_one(
    mut found: Vec<PathBuf>,
    what: &str,
    flag: &str,
) -> Result<Option<PathBuf>, Diagnostic> {
    if found.len() <= 1 {
        return Ok(found.pop());
    }
    let names: Vec<String> = found.iter().map(|path| format!("`{}`", path.display())).collect();
    Err(Diagnostic::error(format!("there are several {what}: {}", names.join(", ")))
        .hint(format!("choose one with `{flag}`")))
}
