//! One XDP host in the course of a deployment.
//!
//! Statics never change under a running program: a new one is loaded with maps of its own, and takes
//! the old one's place between two packets. Only rollouts and the limit on reports change in place.

use std::time::Duration;

use crate::backend::xdp::{Entries, Settings};
use crate::backend::{Manifest, Rollout, USUAL_MTU};
use crate::host::control::DeviceResult;
use crate::host::xdp::{Checker, Interface, Loader, Site};
use crate::source::{Context, Diagnostic, printable};

/// Longer than a program that has been replaced can take over its last packets.
const SETTLING: Duration = Duration::from_millis(20);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Attach,
    Replace,
    Adjust,
    Detach,
}

impl Step {
    /// In the present tense, and in the past.
    pub fn phrases(self) -> [&'static str; 2] {
        match self {
            Step::Attach => ["attach the checker", "attached the checker"],
            Step::Replace => ["replace the checker", "replaced the checker"],
            Step::Adjust => ["change the settings", "changed the settings"],
            Step::Detach => ["detach the checker", "detached the checker"],
        }
    }
}

pub struct RunningHost {
    pub site: Site,
    pub interface: Interface,
    /// Absent if it is up to date.
    pub step: Option<Step>,
    attached: Option<Checker>,
    /// What that holds, if it is of the manifest's build.
    held: Option<Settings>,
    successor: Option<Checker>,
    /// The settings while the switches change, and afterwards.
    wanted: [Settings; 2],
}

impl RunningHost {
    pub fn read(site: &Site, manifest: &Manifest) -> Result<RunningHost, Diagnostic> {
        let read = || {
            let interface = Interface::open(site)?;
            let attached = interface.checker()?;
            let held = attached.as_ref().map(Checker::settings).transpose()?;
            let held = held.filter(|settings| settings.is_of(&manifest.report));
            let (site, wanted) = (site.clone(), Default::default());
            Ok(RunningHost { site, interface, step: None, attached, held, successor: None, wanted })
        };
        read().map_err(|why: String| failure(site, &why))
    }

    /// Makes each property's rollout no stricter than this host's, and returns whether it has one.
    pub fn soften(&self, rollouts: &mut [Rollout]) -> bool {
        let Some(held) = &self.held else { return false };
        for (property, rollout) in rollouts.iter_mut().enumerate() {
            *rollout = std::cmp::min_by_key(*rollout, held.rollout(property), |it| *it as u8);
        }
        true
    }

    pub fn prepare_to_detach(&mut self) {
        self.step = self.attached.as_ref().map(|_| Step::Detach);
    }

    /// Works out the step, and has the kernel accept any new program.
    pub fn prepare(
        &mut self,
        cx: &mut Context,
        manifest: &Manifest,
        loader: &mut Loader,
        entries: &Entries,
        starts_over: bool,
    ) -> Result<(), Diagnostic> {
        let wanted = entries.settings();
        if !starts_over {
            self.check_continuity(manifest, &wanted)?;
        }
        self.step = match &self.held {
            Some(held) if *held == wanted => None,
            Some(held) if held.version() == wanted.version() => Some(Step::Adjust),
            _ if self.attached.is_some() => Some(Step::Replace),
            _ => Some(Step::Attach),
        };
        if matches!(self.step, Some(Step::Attach | Step::Replace)) {
            let loaded = loader.load(entries).and_then(|program| program.checker());
            self.successor = Some(loaded.map_err(|why| failure(&self.site, &why))?);
        }
        let held = self.held.as_ref().unwrap_or(&wanted);
        self.wanted = [wanted.softened_by(held, manifest.properties.len()), wanted];
        if self.step == Some(Step::Attach) {
            self.take_checked_frames();
        }
        self.check_mtu(cx, manifest);
        Ok(())
    }

    /// Until it is finished, its leaf may check for it.
    pub fn take_checked_frames(&mut self) {
        self.wanted[0] = std::mem::take(&mut self.wanted[0]).taking_checked_frames();
    }

    fn check_continuity(&self, manifest: &Manifest, wanted: &Settings) -> Result<(), Diagnostic> {
        let is_off = manifest.properties.values().all(|it| it.rollout == Rollout::Off);
        let Some(held) = self.held.as_ref().filter(|_| !is_off) else { return Ok(()) };
        let (why, remedy) = if held.switch_id() != wanted.switch_id() {
            let why = format!("it holds the entries for a host of switch {}", held.switch_id());
            (why, "correct its name")
        } else if held.has_foreign_codes(&manifest.report, manifest.properties.len()) {
            let why = "its codes for static values come from another manifest";
            (why.to_owned(), "name the folder of the last deployment with `-o`")
        } else {
            return Ok(());
        };
        Err(failure(&self.site, &why).hint(format!("{remedy}, or `--detach` it first")))
    }

    fn check_mtu(&self, cx: &mut Context, manifest: &Manifest) {
        let needed = USUAL_MTU + manifest.hand_off.as_ref().map_or(0, |it| it.bytes);
        if let Some(mtu) = self.interface.mtu().ok().filter(|mtu| (USUAL_MTU..needed).contains(mtu))
        {
            let Site { host, interface, .. } = &self.site;
            let title = format!("`{host}` has an MTU of {mtu}, so it may lose full-size frames");
            let hint = format!("give `{interface}` {needed}, and its routes `mtu {USUAL_MTU}`");
            cx.warn(Diagnostic::warning(title).hint(hint));
        }
    }

    /// Before the switches change: all but stricter rollouts, so that a leaf finds its host ready.
    pub fn begin(&mut self) -> Result<(), Diagnostic> {
        self.try_begin().map_err(|why| failure(&self.site, &why))
    }

    fn try_begin(&mut self) -> DeviceResult<()> {
        if let (Some(Step::Detach), Some(checker), Some(held)) =
            (self.step, &mut self.attached, &self.held)
        {
            return checker.set_settings(&held.clone().taking_checked_frames());
        }
        let Some(mut new) = self.successor.take() else {
            let adjusted = self.attached.as_mut().filter(|_| self.step == Some(Step::Adjust));
            return adjusted.map_or(Ok(()), |checker| checker.set_settings(&self.wanted[0]));
        };
        new.set_settings(&self.wanted[0])?;
        let counting = self.attached.as_ref().filter(|_| self.held.is_some());
        counting.map(|old| new.take_over_counts(&old.counts()?)).transpose()?;
        self.interface.swap(self.attached.as_ref(), Some(&new))?;
        let keeps_counts = counting.is_some();
        if let Some(old) = &mut self.attached {
            std::thread::sleep(SETTLING);
            if keeps_counts {
                new.take_over_counts(&old.counts()?)?;
            }
            retire(old, true)?;
        }
        self.attached = Some(new);
        Ok(())
    }

    /// After the switches have changed, when the leaf of a host to detach checks for it again.
    pub fn finish(&mut self) -> Result<(), Diagnostic> {
        let finished = match (self.step, &mut self.attached) {
            (Some(Step::Detach), old) => {
                // Frames with a hand-off may still be on their way.
                std::thread::sleep(SETTLING);
                self.interface
                    .swap(old.as_ref(), None)
                    .and_then(|()| old.as_mut().map_or(Ok(()), |old| retire(old, false)))
            }
            (Some(_), Some(checker)) => checker.set_settings(&self.wanted[1]),
            _ => Ok(()),
        };
        finished.map_err(|why| failure(&self.site, &why))
    }
}

fn retire(checker: &mut Checker, has_successor: bool) -> DeviceResult<()> {
    let settings = checker.settings()?.retired(has_successor);
    checker.set_settings(&settings)
}

fn failure(site: &Site, why: &str) -> Diagnostic {
    Diagnostic::error(printable(&format!("cannot deploy to `{}`: {site}: {why}", site.host)))
}
