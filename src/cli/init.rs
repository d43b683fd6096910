//! `tpc init`.

use std::fs;
use std::path::{Path, PathBuf};

use super::session::{Session, Verdict};
use crate::host::{Disk, Staging};
use crate::project::init::{self, Network, NewProject, PROPERTY, VALUES};
use crate::project::{Overrides, PROJECT_FILE, Project, Settings};
use crate::source::{Diagnostic, Reported};

#[derive(clap::Args)]
pub struct Arguments {
    /// An empty folder, or one with a P4 program and perhaps its topology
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
    let (folder, chosen) =
        (&arguments.folder, Network { program: arguments.p4, topology: arguments.topology });
    let NewProject { files, summary, sketch, network_script } =
        session.check(init::draft(&session.disk, folder, &chosen))?;
    session.check(write_new(folder, &files, &session.disk))?;
    if let Err(reported) = load(session, folder) {
        files.iter().for_each(|(name, _)| _ = fs::remove_file(folder.join(name)));
        return Err(reported);
    }

    session.show_diagnostics();
    let terminal = &mut session.terminal;
    terminal
        .line(format_args!("wrote {PROJECT_FILE}, {} and {} for {summary}", PROPERTY.0, VALUES.0));
    if let Some(sketch_name) = sketch {
        terminal.line(format_args!(
            "found no topology, so wrote {sketch_name}: edit its links, and give each switch a `cli_input`"
        ));
    }
    if let Some(script) = network_script {
        terminal.line(format_args!(
            "or run {}, and use the topology.json that p4-utils then writes",
            script.display()
        ));
    }
    terminal.line(match sketch {
        Some(_) => "next, in that folder: `tpc sim` to simulate, or `tpc compile`",
        None => "next, in that folder: `tpc sim` to simulate, or `tpc up` for Mininet",
    });
    terminal.line("`tpc suggest -o suggested` writes the properties that the network obeys today");
    Ok(Verdict::Passed)
}

fn load(session: &mut Session, folder: &Path) -> Result<(), Reported> {
    let Session { cx, disk, .. } = session;
    let settings = Settings::resolve(cx, disk, Overrides::of(folder))?;
    Project::load(cx, disk, settings)?.require_programs(cx)
}

fn write_new(folder: &Path, files: &[(&str, String)], disk: &Disk) -> Result<(), Diagnostic> {
    if let Some(path) = files.iter().map(|(name, _)| folder.join(name)).find(|path| path.exists()) {
        let error = Diagnostic::error(format!("`{}` exists", path.display()));
        return Err(error.note("`tpc init` replaces nothing"));
    }
    let mut staging = Staging::new(folder)?;
    files.iter().try_for_each(|(name, text)| staging.create(name, text.as_bytes(), disk))?;
    staging.commit(&[])
}
