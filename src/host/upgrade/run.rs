//! One run of an upgrade: every check, and then every step.

use std::collections::BTreeMap;
use std::time::Duration;

use super::drain::{drain, pause};
use super::hosts::UpgradedHosts;
use super::programs::{Compiler, Load};
use super::progress::{Journal, Progress};
use super::switch::UpgradedSwitch;
use super::{Options, Origin};
use crate::backend::Manifest;
use crate::driver::build::Builder;
use crate::driver::deploy::selection::Selection;
use crate::driver::deploy::{BuildStore, Notify, Plan, Remote, Switches, check_room_for_upgrade};
use crate::driver::upgrade::{Observed, Purpose, Stage, Step, StepKind, Upgrade, Upgraded, plan};
use crate::host::bmv2::{Bmv2, WORK_FOLDER};
use crate::host::network::LiveNetwork;
use crate::host::xdp::XdpHosts;
use crate::host::{OutputFolder, builds};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported, all};

pub struct Upgrader<'a, 'disk> {
    pub project: &'a Project,
    /// It must be locked, unless this is a dry run.
    pub output: &'a mut OutputFolder<'disk>,
    pub remotes: &'a [(usize, Remote)],
    pub selection: &'a Selection,
    pub options: &'a Options,
    pub notify: Notify<'a>,
    /// Is told of each step as it begins.
    pub announce: &'a mut dyn FnMut(&Step),
}

/// All that has been read and checked.
struct Prepared<'a> {
    upgrade: Upgrade,
    switches: BTreeMap<usize, UpgradedSwitch<'a>>,
    hosts: UpgradedHosts,
    /// By the stage and the switch.
    loads: BTreeMap<(usize, usize), Load>,
    /// The target's, and then those of the running builds and their sides.
    manifests: Vec<Manifest>,
}

impl Upgrader<'_, '_> {
    pub fn run(mut self, cx: &mut Context) -> Result<Upgraded, Reported> {
        let (path, mut steps) = (self.output.path.clone(), Vec::new());
        self.recover(cx, &mut steps)?;
        let ignores_unknown = self.options.from == Some(Origin::Unlinked);
        let found = self.remotes.iter().map(|(at, remote)| {
            let (switch, observed) =
                cx.check(UpgradedSwitch::observe(remote, &path, ignores_unknown))?;
            Ok(((*at, switch), (*at, observed)))
        });
        let (switches, observed): (BTreeMap<_, _>, BTreeMap<_, _>) =
            all(found)?.into_iter().unzip();
        let mut builder = Builder::new(self.project);
        let mut prepared = self.prepare(cx, &mut builder, switches, &observed)?;
        (self.notify)(cx);

        let running = observed.values().map(|it| it.schema.as_ref().and_then(|it| it.build()));
        let Upgrade { target, stages } = &prepared.upgrade;
        let upgraded = Upgraded::new(self.options.dry_run, running, target, stages);
        let done = self.carry_out(cx, builder, &mut prepared, &mut steps);
        done.inspect_err(|_| {
            let note = Diagnostic::warning(
                "the upgrade is unfinished, and the network keeps running as it is",
            );
            cx.warn(
                note.hint("run it again to finish, or put the project back and run it to go back"),
            );
        })?;
        Ok(Upgraded { steps, ..upgraded })
    }

    /// Returns whether the step is to be taken.
    fn begin(
        &mut self,
        cx: &mut Context,
        steps: &mut Vec<Step>,
        step: Step,
    ) -> Result<bool, Reported> {
        cx.check(pause(Duration::ZERO))?;
        (self.announce)(&step);
        steps.push(step);
        Ok(!self.options.dry_run)
    }

    fn recover(&mut self, cx: &mut Context, steps: &mut Vec<Step>) -> Result<(), Reported> {
        for (_, remote) in self.remotes {
            if cx.check(Journal::of(&self.output.path, &remote.name).unfinished())?.is_none() {
                continue;
            }
            if !self.begin(cx, steps, Step::new(StepKind::Recover, Some(&remote.name)))? {
                let error = Diagnostic::error(format!(
                    "`{}` cannot be read until its swap is finished",
                    remote.name
                ));
                return Err(cx.error(error.hint("run the upgrade without `--dry-run`")));
            }
            cx.check(UpgradedSwitch::recover(remote, &self.output.path))?;
        }
        Ok(())
    }

    /// Writes to no switch and to no host.
    fn prepare<'s>(
        &mut self,
        cx: &mut Context,
        builder: &mut Builder,
        switches: BTreeMap<usize, UpgradedSwitch<'s>>,
        observed: &BTreeMap<usize, Observed>,
    ) -> Result<Prepared<'s>, Reported> {
        let (project, path, dry_run) = (self.project, &self.output.path, self.options.dry_run);
        let manifest_of = |build| Some(builds::load(path, build).ok()??.manifest);
        let upgrade = plan(cx, builder, &self.output.record, observed, &manifest_of)?;
        let mut running = Vec::from_iter(
            observed.values().flat_map(|it| &it.build).flat_map(|it| &it.sides).map(|it| it.build),
        );
        running.sort_unstable();
        running.dedup();
        let target = upgrade.target.manifest.as_deref().cloned();
        let manifests =
            Vec::from_iter(target.into_iter().chain(running.into_iter().filter_map(manifest_of)));
        let mut hosts =
            cx.check(UpgradedHosts::find(project, self.selection, &manifests, observed))?;
        let mut loads = BTreeMap::new();
        if upgrade.stages.is_empty() {
            return Ok(Prepared { upgrade, switches, hosts, loads, manifests });
        }
        let bytes = |it: &Manifest| it.telemetry_bytes;
        let carried =
            observed.values().map(|it| it.build.as_ref().map_or(0, |it| bytes(&it.manifest))).min();
        let needed =
            upgrade.stages.iter().flat_map(|it| it.deployment.manifest.as_deref()).map(bytes).max();
        check_room_for_upgrade(
            cx,
            &LiveNetwork,
            &project.topology,
            self.remotes,
            carried.unwrap_or(0),
            needed.unwrap_or(0),
        )?;
        hosts.prepare(cx, &upgrade.target)?;
        (self.notify)(cx);

        let bmv2 = if dry_run { Bmv2::temporary() } else { Bmv2::new(&path.join(WORK_FOLDER)) };
        let (mut compiler, mut checks) = (Compiler::new(cx.check(bmv2)?), Vec::new());
        for (number, stage) in
            upgrade.stages.iter().enumerate().filter(|(_, it)| it.purpose.swaps())
        {
            for &at in &stage.switches {
                let load = compiler.load(
                    cx,
                    project,
                    &stage.deployment,
                    at,
                    switches[&at].takes_p4info,
                )?;
                loads.extend(load.map(|it| ((number, at), it)));
            }
        }
        for (at, switch) in &switches {
            let own = loads.iter().filter(|((_, position), _)| position == at);
            let checked = own.map(|((stage, _), load)| {
                let next = load.next(&upgrade.stages[*stage].deployment, self.options.may_reset);
                switch.check(&next, manifests.first(), dry_run)
            });
            checks.push(
                cx.check(checked.collect::<Result<Vec<bool>, _>>())
                    .map(|it| (switch, it.contains(&true))),
            );
        }
        if let Some((switch, _)) =
            all(checks.into_iter())?.into_iter().find(|(_, remakes)| *remakes)
        {
            let title = format!(
                "P4Runtime's server on `{}` forgets multicast groups and mirror sessions in a swap",
                switch.remote.name
            );
            let warning = Diagnostic::warning(title)
                .note("each is made anew, and makes no copy in that instant");
            cx.warn(warning.hint("`--protocol thrift` leaves them alone"));
        }
        Ok(Prepared { upgrade, switches, hosts, loads, manifests })
    }

    fn carry_out(
        &mut self,
        cx: &mut Context,
        builder: Builder,
        prepared: &mut Prepared,
        steps: &mut Vec<Step>,
    ) -> Result<(), Reported> {
        let (path, has_stages) = (self.output.path.clone(), !prepared.upgrade.stages.is_empty());
        if has_stages && !self.options.dry_run {
            self.save(cx, prepared)?;
        }
        let sites = [&prepared.hosts.kept[..], &prepared.hosts.detached].concat();
        for site in sites.iter().filter(|_| has_stages) {
            if self.begin(cx, steps, Step::new(StepKind::RelieveHost, Some(&site.host)))? {
                cx.check(UpgradedHosts::relieve(site, &path))?;
            }
        }
        for number in 0..prepared.upgrade.stages.len() {
            self.take_stage(cx, prepared, number, steps)?;
        }
        if has_stages
            && !sites.is_empty()
            && self.begin(cx, steps, Step::new(StepKind::Drain, None))?
        {
            cx.check(pause(self.options.quiet))?;
        }
        let (Prepared { upgrade, hosts, manifests, switches, .. }, target) =
            (&*prepared, &prepared.upgrade.target);
        if let Some(manifest) = target.manifest.clone()
            && self.begin(cx, steps, Step::new(StepKind::Deploy, None))?
        {
            let remotes =
                Vec::from_iter(switches.iter().map(|(&at, it)| (at, it.for_deployment())));
            let plan = Plan {
                hosts: &mut XdpHosts::read(
                    cx,
                    &sites,
                    &Vec::from_iter(hosts.detached.iter().map(|it| it.host.clone())),
                    &manifest,
                )?,
                switches: Switches::open(cx, &LiveNetwork, &remotes, Vec::new(), &manifest)?,
                store: self.output,
                builder,
                deployment: upgrade.target.clone(),
                manifest,
                dry_run: false,
                starts_over: false,
            };
            plan.run(cx, self.notify)?;
        }
        for site in &hosts.detached {
            if self.begin(cx, steps, Step::new(StepKind::DetachHost, Some(&site.host)))? {
                UpgradedHosts::detach(cx, site, &manifests[0])?;
            }
        }
        let progress = Progress::read(&path);
        if progress.is_unfinished && !self.options.dry_run {
            cx.check(
                Progress { is_unfinished: false, to: target.build(), ..progress }.write(&path),
            )?;
        }
        Ok(())
    }

    /// No switch may run a build, or hold a code, that the folder lacks.
    fn save(&mut self, cx: &mut Context, prepared: &Prepared) -> Result<(), Reported> {
        let (Upgrade { stages, target }, output) = (&prepared.upgrade, &mut *self.output);
        let last = prepared
            .loads
            .iter()
            .filter(|((stage, _), _)| stages[*stage].purpose == Purpose::Final);
        let programs = last.map(|((_, at), it)| {
            (self.project.topology.switches[*at].name.clone(), it.binary.path.clone())
        });
        let round = Progress::read(&output.path).round + 1;
        let progress = Progress {
            round,
            is_unfinished: true,
            from: None,
            to: target.build(),
            programs: programs.collect(),
        };
        cx.check(progress.write(&output.path))?;
        let mut stored = stages.iter().take(1).flat_map(|it| &it.deployment.stored);
        cx.check(stored.try_for_each(|it| builds::store(&output.path, it)))?;
        target.manifest.iter().for_each(|it| output.record.history.record(it, |_| true));
        output.record.deployed_bytes = None;
        output.save(cx, self.project, target)?;
        output.refresh();
        Ok(())
    }

    fn take_stage(
        &mut self,
        cx: &mut Context,
        prepared: &mut Prepared,
        number: usize,
        steps: &mut Vec<Step>,
    ) -> Result<(), Reported> {
        let Prepared { upgrade, switches, hosts, loads, .. } = prepared;
        let stage @ Stage { deployment, .. } = &upgrade.stages[number];
        if let Some(kept) = &stage.drains_to
            && self.begin(cx, steps, Step::new(StepKind::Drain, None))?
            && !cx.check(drain(switches, kept, self.options.quiet))?
        {
            let warning = Diagnostic::warning(
                "packets of the earlier build keep coming, and the upgrade goes on",
            );
            cx.warn(
                warning.note("they may be in a loop, or from a device that sends to a fabric port"),
            );
            (self.notify)(cx);
        }
        if stage.purpose == Purpose::Final && !hosts.kept.is_empty() {
            let replaced = hosts
                .kept
                .iter()
                .map(|it| self.begin(cx, steps, Step::new(StepKind::ReplaceHost, Some(&it.host))));
            if all(replaced)?.contains(&true) {
                cx.check(hosts.replace(&self.output.path))?;
            }
        }
        for (&at, switch) in switches.iter_mut().filter(|(at, _)| stage.switches.contains(at)) {
            if !self.begin(cx, steps, Step::of(stage, &switch.remote.name))? {
                continue;
            }
            cx.check(match (loads.get(&(number, at)), &deployment.manifest) {
                (Some(load), _) => switch.swap(
                    &load.next(deployment, self.options.may_reset),
                    deployment.stored.as_ref(),
                ),
                (None, Some(manifest)) => {
                    switch.write(manifest, deployment.checker_state(self.project, at))
                }
                (None, None) => Ok(()),
            })?;
        }
        Ok(())
    }
}
