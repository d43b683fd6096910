//! Writing an upgrade's stages as folders, for a network with a Tofino.

use std::fs;

use super::progress::{Progress, UPGRADE_FOLDER};
use super::{Options, Origin};
use crate::driver::build::Builder;
use crate::driver::deploy::BuildStore;
use crate::driver::upgrade::{Upgraded, assume_running, plan, stage_files};
use crate::host::{OutputFolder, builds, failure, write_whole};
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported};

const STAGES: &str = "stages";

/// No Tofino says which build it runs, so that is the folder's last, unless the operator says otherwise.
pub fn write_stages(
    cx: &mut Context,
    output: &mut OutputFolder,
    project: &Project,
    options: &Options,
) -> Result<Upgraded, Reported> {
    let (path, progress) = (output.path.clone(), Progress::read(&output.path));
    let last = output.record.previous.as_ref().map(|it| it.report.build);
    let candidates = match options.from {
        Some(Origin::Unlinked) => vec![None],
        Some(Origin::Build(build)) => vec![Some(build)],
        // The same stages may be asked for again.
        None if progress.round > 0 && progress.to == last => vec![last, progress.from],
        None => vec![last],
    };
    let mut builder = Builder::new(project);
    for from in candidates {
        let unknown = |build: u32| {
            Diagnostic::error(format!("`{}` has no record of build {build:08x}", path.display()))
                .hint("name the folder that it was compiled into with `-o`")
        };
        let running = from.map(|it| builds::load(&path, it)?.ok_or_else(|| unknown(it)));
        let (observed, said) =
            (assume_running(project, cx.check(running.transpose())?), cx.diagnostics.len());
        let manifest_of = |build| Some(builds::load(&path, build).ok()??.manifest);
        let upgrade = plan(cx, &mut builder, &output.record, &observed, &manifest_of)?;
        if upgrade.stages.is_empty() {
            cx.diagnostics.truncate(said);
            continue;
        }
        let folder = path.join(UPGRADE_FOLDER).join(STAGES);
        let (steps, files) = stage_files(cx, project, &upgrade, &folder)?;
        if !options.dry_run {
            let cleared = if folder.exists() { fs::remove_dir_all(&folder) } else { Ok(()) };
            cx.check(cleared.map_err(|cause| failure("remove", &folder, cause)))?;
            cx.check(
                files
                    .iter()
                    .try_for_each(|(name, text)| write_whole(&folder.join(name), text.as_bytes())),
            )?;
            let mut stored = upgrade.stages.iter().flat_map(|it| &it.deployment.stored);
            cx.check(stored.try_for_each(|it| builds::store(&path, it)))?;
            output.save(cx, project, &upgrade.target)?;
            let (round, to) = (progress.round + 1, upgrade.target.build());
            cx.check(Progress { round, from, to, ..Progress::default() }.write(&path))?;
        }
        let upgraded =
            Upgraded::new(options.dry_run, [from].into_iter(), &upgrade.target, &upgrade.stages);
        return Ok(Upgraded { steps, ..upgraded });
    }
    let error = Diagnostic::error("the project makes the build that the switches are taken to run");
    Err(cx.error(error.hint("say which they do run, with `--from BUILD` or `--from unlinked`")))
}
