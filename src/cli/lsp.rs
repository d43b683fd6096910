//! `tpc lsp`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use lsp_server::Connection;

use super::session::{Session, Verdict};
use crate::lsp;
use crate::source::{Diagnostic, Reported};

#[derive(clap::Args)]
pub struct Arguments {
    /// The only transport there is; some clients ask for it
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(session: &mut Session, _: Arguments) -> Result<Verdict, Reported> {
    let (connection, threads) = Connection::stdio();
    let served = lsp::serve(&connection, &session.disk, &version);
    let failure =
        |cause| Diagnostic::error(format!("the editor's messages cannot be read: {cause}"));
    let was_shut_down = session.check(served.map_err(failure))?;
    drop(connection);
    session.check(threads.join().map_err(|cause| failure(cause.to_string())))?;
    Ok(Verdict::of(was_shut_down))
}

fn version(path: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    fs::metadata(path).ok().map(|it| (it.modified().ok(), it.len())).hash(&mut hasher);
    hasher.finish()
}
