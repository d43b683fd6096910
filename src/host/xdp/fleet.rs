//! The XDP hosts of a deployment, taken together.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::running::RunningHost;
use super::{Loader, Site};
use crate::backend::xdp::Entries;
use crate::backend::{HostEntries, HostEntry, Manifest, Rollout};
use crate::driver::build::Deployment;
use crate::driver::deploy::{Changes, Hosts};
use crate::host::Disk;
use crate::source::{Context, Diagnostic, Reported, all, printable, read_text};

pub struct XdpHosts {
    hosts: Vec<RunningHost>,
    /// The names of those that are to lose their checkers.
    detached: Vec<String>,
}

fn unusable(name: &str, cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(printable(&format!("cannot use `{name}`: {cause}")))
        .hint("`tpc compile` writes it, beside the manifest")
}

impl XdpHosts {
    pub fn read(
        cx: &mut Context,
        sites: &[Site],
        detached: &[String],
        manifest: &Manifest,
    ) -> Result<XdpHosts, Reported> {
        let hosts = all(sites.iter().map(|site| cx.check(RunningHost::read(site, manifest))))?;
        let mut owners = HashMap::new();
        for RunningHost { site, interface, .. } in &hosts {
            if let Some(other) = owners.insert(interface.identity(), &site.host) {
                let title = format!("`{other}` and `{}` have the same interface", site.host);
                return Err(cx.error(Diagnostic::error(title)));
            }
        }
        Ok(XdpHosts { hosts, detached: detached.to_vec() })
    }

    /// Has them, once they have begun, take frames that their leaves have checked.
    pub fn take_checked_frames(&mut self) {
        self.hosts.iter_mut().for_each(RunningHost::take_checked_frames);
    }

    /// Their leaves must be checking for them already.
    pub fn detach_all(&mut self) -> Result<(), Diagnostic> {
        self.hosts.iter_mut().for_each(RunningHost::prepare_to_detach);
        self.finish()
    }

    /// With the program and the entries that `folder` holds.
    pub fn prepare_as_built(
        &mut self,
        cx: &mut Context,
        disk: &Disk,
        folder: &Path,
        manifest: &Manifest,
    ) -> Result<(), Reported> {
        let read =
            |name: &str| read_text(disk, &folder.join(name)).map_err(|it| unusable(name, it));
        let entries = |_: &str, host: &HostEntry| {
            let entries = Entries::parse(&read(&host.entries)?, &manifest.report);
            entries.map(Rc::new).map_err(|why| unusable(&host.entries, why))
        };
        self.prepare_each(cx, manifest, &read, &entries, false).map_err(|error| cx.error(error))
    }

    fn prepare_each(
        &mut self,
        cx: &mut Context,
        manifest: &Manifest,
        program: &dyn Fn(&str) -> Result<String, Diagnostic>,
        entries: &EntriesOf,
        starts_over: bool,
    ) -> Result<(), Diagnostic> {
        let mut loader = None;
        for host in &mut self.hosts {
            if self.detached.contains(&host.site.host) {
                host.prepare_to_detach();
                continue;
            }
            let described = &manifest.hosts[&host.site.host];
            let loader = match &mut loader {
                Some(shared) => shared,
                none => none.insert(Loader::new(program(&described.program)?)),
            };
            let entries = entries(&host.site.host, described)?;
            host.prepare(cx, manifest, loader, &entries, starts_over)?;
        }
        Ok(())
    }
}

/// Of the host with this name.
type EntriesOf<'a> = dyn Fn(&str, &HostEntry) -> Result<Rc<Entries>, Diagnostic> + 'a;

impl Hosts for XdpHosts {
    fn names(&self) -> Vec<String> {
        self.hosts.iter().map(|host| host.site.host.clone()).collect()
    }

    fn soften(&self, rollouts: &mut [Rollout]) -> bool {
        self.hosts.iter().filter(|host| host.soften(rollouts)).count() > 0
    }

    fn prepare(
        &mut self,
        cx: &mut Context,
        deployment: &Deployment,
        starts_over: bool,
    ) -> Result<(), Reported> {
        let (Some(manifest), Some(built)) = (&deployment.manifest, &deployment.hosts) else {
            return Ok(());
        };
        let entries = |name: &str, host: &HostEntry| match manifest
            .hosts
            .get_index_of(name)
            .map(|at| &built.entries[at])
        {
            Some(HostEntries::Maps(maps)) => Ok(Rc::clone(maps)),
            _ => Err(unusable(&host.entries, "it is not for XDP")),
        };
        let program = |name: &str| Ok(built.file(name).to_owned());
        self.prepare_each(cx, manifest, &program, &entries, starts_over).map_err(|it| cx.error(it))
    }

    fn begin(&mut self) -> Result<(), Diagnostic> {
        self.hosts.iter_mut().try_for_each(RunningHost::begin)
    }

    fn finish(&mut self) -> Result<(), Diagnostic> {
        self.hosts.iter_mut().try_for_each(RunningHost::finish)
    }

    fn changes(&self) -> Vec<Changes> {
        let each = self.hosts.iter().map(|host| {
            let (change, made) = host.step.map(|step| step.phrases().into()).unzip();
            Changes {
                route: host.site.to_string(),
                changes: Vec::from_iter(change.map(str::to_owned)),
                made,
            }
        });
        each.collect()
    }
}
