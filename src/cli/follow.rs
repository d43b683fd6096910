//! What `tpc deploy --follow` says while it stays.

use std::path::Path;
use std::thread;
use std::time::Duration;

use super::session::Session;
use crate::host::follow::{Edit, Followed, Followers, News, ValuesFollower};
use crate::host::upgrade::Progress;
use crate::host::{Terminal, defer_signals, tell, was_interrupted};
use crate::project::Format;
use crate::source::{Diagnostic, Reported, Sources, printable};

const PAUSE: Duration = Duration::from_millis(200);

/// Returns false when it is interrupted, and true once an upgrade has changed what there is to follow.
/// `followed` is absent if the network has no checker.
pub fn follow(
    session: &mut Session,
    followed: Option<&Followed>,
    values: Option<ValuesFollower>,
    folder: &Path,
    format: Format,
) -> Result<bool, Reported> {
    defer_signals();
    let before = Progress::read(folder);
    let goes_on = |terminal: &Terminal| !was_interrupted() && !terminal.is_closed();
    let is_settled = |terminal: &Terminal| goes_on(terminal) && Progress::read(folder) == before;
    match followed.filter(|_| !before.is_unfinished) {
        Some(followed) => attend(session, followed, values, format, &is_settled)?,
        None => tell(if before.is_unfinished {
            "following, once the upgrade is finished"
        } else {
            "following; there is no checker"
        }),
    }
    while goes_on(&session.terminal) {
        let now = Progress::read(folder);
        if now != before && !now.is_unfinished {
            return Ok(true);
        }
        thread::sleep(PAUSE);
    }
    Ok(false)
}

fn attend(
    session: &mut Session,
    followed: &Followed,
    mut values: Option<ValuesFollower>,
    format: Format,
    goes_on: &dyn Fn(&Terminal) -> bool,
) -> Result<(), Reported> {
    let followers = session.check(Followers::start(followed))?;
    session.show_diagnostics();
    tell("following");
    let Session { cx, disk, terminal, .. } = session;
    let say = |terminal: &mut Terminal, text: String, json: serde_json::Value| match format {
        Format::Json => terminal.line(json),
        Format::Text => terminal.line(printable(&text)),
    };
    while goes_on(terminal) {
        match followers.news() {
            Some(News::Restored(it)) => say(terminal, it.restored_line(), it.restored_json()),
            Some(News::Failed(error)) => complain(&error, &cx.sources),
            None => {}
        }
        terminal.flush();
        let edit = values.as_mut().and_then(|it| it.attend(cx, disk, followed, &followers));
        if let Some(Edit { cx, deployed }) = edit {
            cx.diagnostics.iter().for_each(|it| complain(it, &cx.sources));
            deployed.iter().for_each(|it| say(terminal, it.line(), it.as_json()));
            terminal.flush();
        }
    }
    Ok(())
}

/// Directly, since a long run must neither keep its errors nor run out of them.
fn complain(diagnostic: &Diagnostic, sources: &Sources) {
    tell(diagnostic.render(sources, false).trim_end());
}
