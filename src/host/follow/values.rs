//! Deploying the values file whenever it is edited.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::{Followed, Followers, INTERVAL};
use crate::driver::build::Builder;
use crate::driver::deploy::{Plan, Remote, Switches, require_build, with_current_values};
use crate::host::collector::now_ns;
use crate::host::network::LiveNetwork;
use crate::host::xdp::XdpHosts;
use crate::host::{Disk, OutputFolder};
use crate::operate::ValuesDeployed;
use crate::project::{Project, Settings};
use crate::source::{Context, Diagnostic, Reported};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);

/// Tells one saving of the values file from the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Version(Option<(SystemTime, u64)>);

impl Version {
    pub fn of(settings: &Settings) -> Version {
        let file = settings.values.as_ref().and_then(|it| fs::metadata(&it.path).ok());
        Version(file.and_then(|it| Some((it.modified().ok()?, it.len()))))
    }
}

/// What came of an edit.
pub struct Edit {
    /// Only what has not been said before.
    pub cx: Context,
    pub deployed: Option<ValuesDeployed>,
}

enum Failure {
    /// Only another edit can help.
    Values,
    Network,
}

pub struct ValuesFollower {
    /// As it was loaded, with no host detached.
    project: Project,
    left_out: Vec<Remote>,
    /// The hosts on other machines whose leaves check for them.
    detached_elsewhere: Vec<String>,
    seen: Version,
    due: Option<Instant>,
    retry: Duration,
    /// The titles of what has been said of this version.
    told: Vec<String>,
}

impl ValuesFollower {
    /// `seen` was taken before the project was loaded.
    pub fn new(
        project: Project,
        seen: Version,
        left_out: Vec<Remote>,
        detached_elsewhere: Vec<String>,
    ) -> ValuesFollower {
        let (due, retry, told) = (None, FIRST_RETRY, Vec::new());
        ValuesFollower { project, left_out, detached_elsewhere, seen, due, retry, told }
    }

    /// `loaded` is the context in which the project was loaded.
    pub fn attend(
        &mut self,
        loaded: &Context,
        disk: &Disk,
        followed: &Followed,
        followers: &Followers,
    ) -> Option<Edit> {
        let file = self.project.settings.values.as_ref()?.path.clone();
        let version = Version::of(&self.project.settings);
        if version != self.seen {
            // An editor may write in several steps, so the file must first be at rest.
            (self.seen, self.due) = (version, Some(Instant::now() + INTERVAL));
            (self.retry, self.told) = (FIRST_RETRY, Vec::new());
        }
        self.due.take_if(|due| *due <= Instant::now())?;
        let mut cx = Context { sources: loaded.sources.clone(), ..Context::default() };
        let outcome = self.deploy(&mut cx, disk, followed, followers);
        if let Err(failure) = &outcome {
            cx.warn(failure.consequence(&file));
        }
        if let Err(Failure::Network) = outcome {
            self.due = Some(Instant::now() + self.retry);
            self.retry = LONGEST_RETRY.min(2 * self.retry);
        }
        let is_old = |title: &String| {
            self.told.contains(title) || loaded.diagnostics.iter().any(|it| it.title == *title)
        };
        cx.diagnostics.retain(|it| !is_old(&it.title));
        self.told.extend(cx.diagnostics.iter().map(|it| it.title.clone()));
        let file = file.display().to_string();
        let deployed =
            outcome.ok().map(|changes| ValuesDeployed { time_ns: now_ns(), file, changes });
        Some(Edit { cx, deployed })
    }

    /// Returns how many changes it has made.
    fn deploy(
        &self,
        cx: &mut Context,
        disk: &Disk,
        followed: &Followed,
        followers: &Followers,
    ) -> Result<usize, Failure> {
        let (bad_values, unreached) =
            (|_: Reported| Failure::Values, |_: Reported| Failure::Network);
        let mut project = with_current_values(cx, disk, &self.project).map_err(bad_values)?;
        let mut output = OutputFolder::open(disk, &project.settings);
        // First, since the deployment that holds the folder may be detaching a host.
        output.lock(cx, &mut |_| {}).map_err(unreached)?;
        let detached = [followers.detached(), self.detached_elsewhere.clone()].concat();
        project.topology.check_on_leaves(|host| detached.contains(&host.name));
        let mut builder = Builder::new(&project);
        let deployment = builder.link(cx, output.record.variation()).map_err(bad_values)?;
        let Some(manifest) = deployment.manifest.clone() else { return Ok(0) };
        cx.check(require_build(&manifest, &followed.manifest)).map_err(bad_values)?;

        let Followed { remotes, sites, .. } = followed;
        let hosts = &mut XdpHosts::read(cx, sites, &detached, &manifest).map_err(unreached)?;
        let switches = Switches::open(cx, &LiveNetwork, remotes, self.left_out.clone(), &manifest)
            .map_err(unreached)?;
        let (store, dry_run, starts_over) = (&mut output, false, false);
        let plan =
            Plan { store, builder, deployment, manifest, switches, hosts, dry_run, starts_over };
        let (deployed, _) = plan.run(cx, &mut |_| {}).map_err(unreached)?;
        let changes = deployed.change_count();
        followers.adopt(deployed.states);
        Ok(changes)
    }
}

impl Failure {
    fn consequence(&self, file: &Path) -> Diagnostic {
        let warning =
            Diagnostic::warning(format!("the edit of `{}` is not deployed", file.display()));
        warning.note(match self {
            Failure::Values => "nothing has changed, and the network is still followed",
            Failure::Network => "it is tried again until it succeeds, or the file changes",
        })
    }
}
