//! `tpc init`.

use std::path::{Path, PathBuf};

use super::project::Project;
use super::settings::{Flags, PROJECT_FILE, Settings};
use super::{Session, Verdict};
use crate::host::{Disk, Staging};
use crate::source::{Diagnostic, Reported};

const P4APP: &str = "p4app.json";
const TOPOLOGY: &str = "topology.json";

const PROPERTY: (&str, &str) = ("slicing.tpc", include_str!("../../examples/slicing/slicing.tpc"));
const VALUES: (&str, &str) = (
    "values.toml",
    "[default]
slice = 1

# Put a switch in another slice, and packets that cross into it are rejected.
# [switches.s2]
# slice = 2
",
);

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with a P4 program and its topology, as the P4 tutorials and p4-utils lay them out
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The forwarding program, relative to DIR, where there are several
    #[arg(long, value_name = "FILE")]
    p4: Option<PathBuf>,
    /// The topology, relative to DIR, where there are several
    #[arg(long, value_name = "FILE")]
    topology: Option<PathBuf>,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Result<Verdict, Reported> {
    let folder = &arguments.folder;
    let (project_file, found) = session.check(describe(&arguments))?;
    let files = [(PROJECT_FILE, &project_file[..]), PROPERTY, VALUES];
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
        let error = Diagnostic::error(format!("`{}` exists", path.display()));
        return Err(session.cx.error(error.note("`tpc init` replaces nothing")));
    }
    let written = Staging::new(folder).and_then(|mut staging| {
        files
            .iter()
            .try_for_each(|(name, text)| staging.create(name, text.as_bytes(), &session.disk))?;
        staging.commit(&[])
    });
    session.check(written)?;
    session
        .terminal
        .line(format_args!("wrote {PROJECT_FILE}, {} and {} for {found}", PROPERTY.0, VALUES.0));
    session.terminal.flush();

    // The files stay if the user's own have errors, as an unfinished exercise does.
    let settings =
        Settings::resolve(session, Flags { paths: vec![folder.clone()], ..Flags::default() })?;
    Project::load(session, settings)?.require_programs(&mut session.cx)?;
    session.terminal.line("next, in that folder: `tpc sim` to simulate, or `tpc up` for Mininet");
    Ok(Verdict::Passed)
}

/// The text of `tpc.toml`, and the files that it is about.
fn describe(arguments: &Arguments) -> Result<(String, String), Diagnostic> {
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
    let names_programs = topology.as_ref().is_some_and(|path| {
        Disk::read_output(&folder.join(path))
            .is_some_and(|text| String::from_utf8_lossy(&text).contains("\"p4_src\""))
    });
    let program = match named(&arguments.p4, "DEFAULT_PROG") {
        None if !names_programs => {
            Some(only_one(programs(folder), "P4 programs", "--p4")?.ok_or_else(|| {
                Diagnostic::error(format!("`{}` has no P4 program", folder.display()))
                    .hint("name one with `--p4`")
            })?)
        }
        given => given,
    };

    let (mut text, mut found) = (format!("properties = [\"{}\"]\n", PROPERTY.0), Vec::new());
    for (key, path) in [("p4", program), ("topology", topology)] {
        let Some(path) = path else { continue };
        if !folder.join(&path).is_file() {
            return Err(Diagnostic::error(format!(
                "`{}` is not a file",
                folder.join(path).display()
            )));
        }
        text += &format!("{key} = {}\n", toml::Value::from(&path.to_string_lossy()[..]));
        found.push(path.display().to_string());
    }
    text += &format!("values = \"{}\"\n", VALUES.0);
    Ok((text, found.join(" and ")))
}

/// The file that the folder's Makefile gives to `variable`, as the tutorials' do.
fn makefile_path(folder: &Path, variable: &str) -> Option<PathBuf> {
    let text = Disk::read_output(&folder.join("Makefile"))?;
    let text = String::from_utf8_lossy(&text);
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
    let is_whole = |path: &PathBuf| {
        Disk::read_output(path)
            .is_some_and(|text| String::from_utf8_lossy(&text).contains("V1Switch"))
    };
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
