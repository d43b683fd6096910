//! An upgrade as folders of programs and scripts, for switches that cannot swap under traffic.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::plan::{Purpose, Upgrade};
use super::steps::{Step, StepKind};
use super::survey::Observed;
use crate::backend::StoredBuild;
use crate::driver::build::Record;
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};

/// Every switch, as if it ran this build with the entries that were compiled with it.
pub fn assume_running(project: &Project, build: Option<StoredBuild>) -> BTreeMap<usize, Observed> {
    let build = build.map(Rc::new);
    let switches = project.topology.switches.iter().enumerate().filter(|(_, it)| it.is_linked());
    let observed = switches.map(|(at, switch)| {
        let build = build.clone().filter(|it| it.manifest.switches.contains_key(&switch.name));
        (at, Observed { build, ..Observed::default() })
    });
    observed.collect()
}

/// The steps, and the files of each stage by their paths inside `folder`.
pub fn stage_files(
    cx: &mut Context,
    project: &Project,
    upgrade: &Upgrade,
    folder: &Path,
) -> Result<(Vec<Step>, BTreeMap<String, String>), Reported> {
    let manifests = upgrade.target.manifest.iter();
    if let Some(host) = manifests.flat_map(|it| it.hosts.keys()).next() {
        let title = format!("an upgrade in stages cannot include the checker on `{host}`");
        let hint =
            "leave the check to its leaf until the upgrade is over, by taking `checker` off it";
        return Err(cx.error(Diagnostic::error(title).hint(hint)));
    }
    let (mut steps, mut files) = (Vec::new(), BTreeMap::new());
    for (stage, number) in upgrade.stages.iter().filter(|it| !it.switches.is_empty()).zip(1..) {
        let name = match stage.purpose {
            Purpose::Bridge => format!("{number}-bridge"),
            Purpose::Accept => format!("{number}-accept"),
            Purpose::Turn => format!("{number}-turn"),
            Purpose::Final => format!("{number}-final"),
        };
        let own = Record::default().files(cx, project, &stage.deployment, |_| None)?;
        let shown = (!own.is_empty()).then(|| folder.join(&name).display().to_string());
        files.extend(own.into_iter().map(|(file, text)| (format!("{name}/{file}"), text)));
        steps.extend(stage.drains_to.as_ref().map(|_| Step::new(StepKind::Drain, None)));
        let switches = stage.switches.iter().map(|&at| &project.topology.switches[at].name);
        steps.extend(switches.map(|it| Step { folder: shown.clone(), ..Step::of(stage, it) }));
    }
    Ok((steps, files))
}
