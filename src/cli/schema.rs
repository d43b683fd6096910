//! `tpc schema`.

use super::{Session, Verdict};

#[derive(clap::Args)]
pub struct Arguments {
    /// The kind of file
    file: File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum File {
    /// tpc.toml
    Project,
    /// The values of static variables
    Values,
    /// Packets to send, and what to expect
    Scenarios,
}

pub fn run(session: &mut Session, arguments: Arguments) -> Verdict {
    session.terminal.write(match arguments.file {
        File::Project => include_str!("../../schemas/project.json"),
        File::Values => include_str!("../../schemas/values.json"),
        File::Scenarios => include_str!("../../schemas/scenarios.json"),
    });
    Verdict::Passed
}
