//! An upgrade as the operator is shown it.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::plan::{Purpose, Stage};
use crate::backend::Rollout;
use crate::driver::build::Deployment;
use crate::source::printable;

#[derive(Serialize)]
pub struct Upgraded {
    pub dry_run: bool,
    /// The builds that were running, and the one that the project makes. Null is no checker.
    pub from: Vec<Option<String>>,
    pub to: Option<String>,
    /// The most that a frame grows on a fabric link meanwhile.
    pub telemetry_bytes: usize,
    pub steps: Vec<Step>,
    pub rollout: IndexMap<String, Rollout>,
}

#[derive(Clone, Serialize)]
pub struct Step {
    #[serde(rename = "step")]
    pub kind: StepKind,
    /// The switch or host, unless it concerns them all.
    pub device: Option<String>,
    /// What a swap puts in.
    pub build: Option<String>,
    /// Where the operator finds the files, for a step that `tpc` cannot take.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    /// Completes a swap that an earlier run was killed in.
    Recover,
    RelieveHost,
    Bridge,
    Accept,
    Turn,
    Drain,
    ReplaceHost,
    Final,
    DetachHost,
    Deploy,
}

fn build_name(build: u32) -> String {
    format!("{build:08x}")
}

impl Upgraded {
    pub fn new(
        dry_run: bool,
        running: impl Iterator<Item = Option<u32>>,
        target: &Deployment,
        stages: &[Stage],
    ) -> Upgraded {
        let mut from: Vec<_> = running.map(|it| it.map(build_name)).collect();
        from.sort();
        from.dedup();
        let manifests =
            stages.iter().map(|it| &it.deployment).chain([target]).flat_map(|it| &it.manifest);
        let properties = target.manifest.iter().flat_map(|it| &it.properties);
        Upgraded {
            dry_run,
            from,
            to: target.build().map(build_name),
            telemetry_bytes: manifests.map(|it| it.telemetry_bytes).max().unwrap_or(0),
            steps: Vec::new(),
            rollout: properties.map(|(name, it)| (name.clone(), it.rollout)).collect(),
        }
    }
}

impl Step {
    pub fn new(kind: StepKind, device: Option<&str>) -> Step {
        Step { kind, device: device.map(String::from), build: None, folder: None }
    }

    pub fn of(stage: &Stage, switch: &str) -> Step {
        let kind = match stage.purpose {
            Purpose::Bridge => StepKind::Bridge,
            Purpose::Accept => StepKind::Accept,
            Purpose::Turn => StepKind::Turn,
            Purpose::Final => StepKind::Final,
        };
        let build = stage.deployment.build().filter(|_| stage.purpose.swaps()).map(build_name);
        Step { build, ..Step::new(kind, Some(switch)) }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(device) = &self.device {
            write!(out, "{}: ", printable(device))?;
        }
        match (self.kind, &self.build) {
            (StepKind::Recover, _) => write!(out, "finish the swap that was cut short"),
            (StepKind::RelieveHost, _) => write!(out, "take frames that its leaf has checked"),
            (StepKind::Bridge, build) => {
                write!(out, "swap in the bridge, {}", build.as_deref().unwrap_or_default())
            }
            (StepKind::Accept, _) => write!(out, "take frames with no telemetry from the fabric"),
            (StepKind::Turn, _) => write!(out, "turn the first hops over"),
            (StepKind::Drain, _) => {
                write!(out, "wait for the earlier packets to leave the network")
            }
            (StepKind::ReplaceHost, _) => write!(out, "attach the new checker"),
            (StepKind::Final, Some(build)) => write!(out, "swap in build {build}"),
            (StepKind::Final, None) => write!(out, "swap in the program with no checker"),
            (StepKind::DetachHost, _) => write!(out, "detach the checker"),
            (StepKind::Deploy, _) => write!(out, "deploy any entries that still differ"),
        }?;
        self.folder.iter().try_for_each(|folder| write!(out, " ({})", printable(folder)))
    }
}
