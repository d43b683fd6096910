//! XDP hosts' part in an upgrade.
//!
//! A bridge hands nothing to a host. So each host is first told to take frames that its leaf has checked, and
//! gets its new program while no leaf is handing anything over.

use std::collections::BTreeMap;
use std::path::Path;

use crate::backend::{Manifest, StoredBuild};
use crate::driver::build::Deployment;
use crate::driver::deploy::selection::Selection;
use crate::driver::deploy::{DeviceResult, Hosts, Site};
use crate::driver::upgrade::{Observed, carried_counts, hands_over};
use crate::host::builds;
use crate::host::network::local_sites;
use crate::host::xdp::{Checker, Interface, XdpHosts};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported, printable};

#[derive(Default)]
pub struct UpgradedHosts {
    /// Those that have a checker afterwards, and those that lose theirs.
    pub kept: Vec<Site>,
    pub detached: Vec<Site>,
    /// With the new program loaded, and not yet attached.
    prepared: Option<XdpHosts>,
}

/// Runs `job` on a host's checker, if it has one of a build that the folder knows.
fn with_checker<T>(
    site: &Site,
    output: &Path,
    job: impl FnOnce(&mut Checker, &StoredBuild) -> DeviceResult<T>,
) -> Result<Option<T>, Diagnostic> {
    let failed = |why: String| {
        Diagnostic::error(printable(&format!("cannot upgrade `{}`: {site}: {why}", site.host)))
    };
    let Some(mut checker) = Interface::open(site).and_then(|it| it.checker()).map_err(failed)?
    else {
        return Ok(None);
    };
    let build = builds::load(output, checker.settings().map_err(failed)?.build())?;
    build.map(|build| job(&mut checker, &build).map_err(failed)).transpose()
}

impl UpgradedHosts {
    /// `manifests` are the target's, and those of the running builds and of their sides.
    pub fn find(
        project: &Project,
        selection: &Selection,
        manifests: &[Manifest],
        observed: &BTreeMap<usize, Observed>,
    ) -> Result<UpgradedHosts, Diagnostic> {
        let Some(mut all) = manifests.first().cloned() else { return Ok(UpgradedHosts::default()) };
        all.hosts.extend(manifests.iter().rev().flat_map(|it| it.hosts.clone()));
        let (sites, topology) =
            (local_sites(selection, &project.settings, &all)?, &project.topology);
        let will_check = |name: &String| {
            let mut hosts = topology
                .checkers
                .iter()
                .filter(|it| it.name == *name && !project.monitors.is_empty());
            hosts.any(|it| {
                it.port
                    .is_some_and(|port| topology.switches[it.switch].checker_ports.contains(&port))
            })
        };
        for (name, host) in
            all.hosts.iter().filter(|(name, _)| sites.iter().all(|it| it.host != **name))
        {
            let leaf = observed.iter().find(|(at, _)| topology.switches[**at].name == host.switch);
            let held =
                leaf.and_then(|(_, it)| it.state.as_ref().zip(it.build.as_ref())).zip(host.port);
            let checks = held.is_some_and(|((state, build), port)| {
                !build.is_bridge && hands_over(state, &build.manifest, port)
            });
            if checks || will_check(name) {
                let error = Diagnostic::error(format!(
                    "the checker on `{name}` must take part, and is out of reach"
                ));
                return Err(error.hint(match host.checker.is_in_kernel() {
                    true => format!("give `--host {name}=INTERFACE`, or `--detach {name}` both before the upgrade and during it"),
                    false => "a NIC cannot swap; have its leaf check for it until the upgrade is over".to_owned(),
                }));
            }
        }
        let (kept, detached) = sites.into_iter().partition(|it| will_check(&it.host));
        Ok(UpgradedHosts { kept, detached, prepared: None })
    }

    /// Has the kernel accept each new program.
    pub fn prepare(&mut self, cx: &mut Context, target: &Deployment) -> Result<(), Reported> {
        let Some(manifest) = &target.manifest else { return Ok(()) };
        let mut hosts = XdpHosts::read(cx, &self.kept, &[], manifest)?;
        hosts.prepare(cx, target, true)?;
        hosts.take_checked_frames();
        self.prepared = Some(hosts);
        Ok(())
    }

    pub fn relieve(site: &Site, output: &Path) -> Result<(), Diagnostic> {
        with_checker(site, output, |it, _| it.set_settings(&it.settings()?.taking_checked_frames()))
            .map(drop)
    }

    /// The counts of statements that have not changed go on.
    pub fn replace(&mut self, output: &Path) -> Result<(), Diagnostic> {
        let read = |site| with_checker(site, output, |it, build| Ok((build.clone(), it.counts()?)));
        let earlier = self.kept.iter().map(read).collect::<Result<Vec<_>, _>>()?;
        self.prepared.iter_mut().try_for_each(Hosts::begin)?;
        for (site, (from, counts)) in
            self.kept.iter().zip(earlier).filter_map(|(site, it)| Some((site, it?)))
        {
            with_checker(site, output, |checker, to| {
                match to.manifest.report.build == from.manifest.report.build {
                    true => Ok(()),
                    false => checker.take_over_counts(&carried_counts(&from, &counts, to)),
                }
            })?;
        }
        Ok(())
    }

    pub fn detach(cx: &mut Context, site: &Site, manifest: &Manifest) -> Result<(), Reported> {
        let mut host = XdpHosts::read(cx, std::slice::from_ref(site), &[], manifest)?;
        cx.check(host.detach_all())
    }
}
