//! The files that a project's own controller loads, made to describe the linked network.
//!
//! The P4Info is that of the program alone, whose ids linking keeps. So P4Runtime's server does not know
//! the checker's tables: Thrift can write them at any time, and a controller that reads every table
//! sees only its own.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf, absolute};

use super::{Bmv2, NetworkSpec, StandIn, engine, p4utils};
use crate::driver::build::MANIFEST;
use crate::host::Disk;
use crate::network::topology::Runner;
use crate::network::topology::startup::Startup;
use crate::project::Project;
use crate::source::{Context, Diagnostic, Reported, all};

/// What the tutorials' Makefile has called a program's P4Info over the years.
const TUTORIALS_P4INFO: &[&str] = &[".p4.p4info.txtpb", ".p4.p4info.txt", ".p4info"];
const P4UTILS_P4INFO: &[&str] = &["_p4rt.txt"];
const P4UTILS_TOPOLOGY: &str = "topology.json";

pub fn stand_ins(
    cx: &mut Context,
    disk: &Disk,
    bmv2: &Bmv2,
    project: &Project,
    startup: &Startup,
    spec: &NetworkSpec,
) -> Result<Vec<StandIn>, Reported> {
    let setups = project.setups.iter().zip(spec.serves_p4runtime);
    let p4infos = all(setups.map(|(setup, &serves)| {
        let Some(program) = setup.as_ref().filter(|_| serves).map(|it| &it.program) else {
            return Ok(None);
        };
        let texts = engine::source_texts(cx, program);
        // Older compilers know the text form by no other ending.
        let p4info = bmv2.p4info(&program.path, &program.options, texts, "txt");
        cx.check(p4info).map(Some)
    }))?;
    let mut files = programs(project, startup, spec, &p4infos);
    let mut taken = HashSet::new();
    // `manifest.p4` would compile to the name of the manifest, and `p4app.p4` to that of the topology.
    files.retain(|StandIn { path, .. }| {
        !disk.is_input(path) && !path.ends_with(MANIFEST) && taken.insert(path.clone())
    });
    match project.topology.runner {
        Runner::P4Utils => {
            let text = p4utils::describe(spec, &startup.root, &p4infos);
            let source = cx.check(bmv2.keep(&text))?;
            files.push(StandIn { path: startup.folder.join(P4UTILS_TOPOLOGY), source });
        }
        Runner::OlderP4Utils if !project.topology.switches.iter().all(|it| it.has_entries()) => {
            let title =
                "the older p4-utils' controllers load `topology.db`, which tpc does not write";
            cx.warn(Diagnostic::warning(title).hint("keep the one that `p4run` has written"));
        }
        _ => {}
    }
    Ok(files.into_iter().map(|it| StandIn { path: anchored(&it.path), ..it }).collect())
}

/// Each P4Runtime switch's program and P4Info, where its runner would compile them to. Where switches
/// compete for a name, a leaf's come first.
fn programs(
    project: &Project,
    startup: &Startup,
    spec: &NetworkSpec,
    p4infos: &[Option<PathBuf>],
) -> Vec<StandIn> {
    let switches = &project.topology.switches;
    let mut order: Vec<usize> = (0..switches.len()).collect();
    order.sort_by_key(|&at| Reverse((switches[at].is_linked(), switches[at].is_leaf)));
    let mut files = Vec::new();
    for at in order {
        let (Some(setup), Some(load), Some(p4info)) =
            (&project.setups[at], &spec.loads[at], &p4infos[at])
        else {
            continue;
        };
        let source = &setup.program.path;
        let (folder, p4info_endings) = match project.topology.runner.compiles() {
            true => (source.parent().unwrap_or(Path::new("")).to_owned(), P4UTILS_P4INFO),
            false => (startup.folder.join("build"), TUTORIALS_P4INFO),
        };
        let stem = source.file_stem().unwrap_or_default().to_string_lossy();
        let endings = p4info_endings.iter().map(|&it| (it, p4info)).chain([(".json", &load.json)]);
        files.extend(endings.map(|(ending, source)| StandIn {
            path: folder.join(format!("{stem}{ending}")),
            source: source.clone(),
        }));
    }
    files
}

/// The folders that the runner would have made, and that controllers write to.
pub fn folders(project: &Project, startup: &Startup) -> Vec<PathBuf> {
    let has_logs = !project.topology.runner.compiles() && startup.serves_p4runtime.contains(&true);
    has_logs.then(|| anchored(&startup.folder.join("logs"))).into_iter().collect()
}

/// The same from any working folder.
pub fn anchored(path: &Path) -> PathBuf {
    absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned())
}
