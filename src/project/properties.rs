//! Reading a project's property files.

use std::collections::HashMap;
use std::rc::Rc;

use super::paths::Input;
use super::program::{Program, stem};
use crate::backend::FieldsOfAny;
use crate::lang::{self, Environment, SwitchName};
use crate::monitor::Monitor;
use crate::network::topology::Topology;
use crate::source::{Context, Diagnostic, Loader, Reported, all};

/// The switches that a property may name.
pub fn switch_names(topology: &Topology) -> Vec<SwitchName> {
    let switches = topology.switches.iter().filter(|_| !topology.is_unspecified());
    switches
        .map(|it| SwitchName { name: it.name.clone(), id: it.id, is_checked: it.checked })
        .collect()
}

pub fn load(
    cx: &mut Context,
    loader: &dyn Loader,
    inputs: &[Input],
    programs: &[Rc<Program>],
    topology: &Topology,
) -> Result<Vec<Monitor>, Reported> {
    let typed: Vec<_> =
        programs.iter().map(|it| (it.path.display().to_string(), &it.parsed.program)).collect();
    let known = FieldsOfAny(&typed);
    let fields: &dyn lang::FieldTypes = if typed.is_empty() { &lang::NoProgram } else { &known };
    let environment = Environment { fields, switches: &switch_names(topology), loader };
    let files = all(inputs.iter().map(|input| {
        let file = cx.load(loader, &input.path, input.named_at)?;
        Ok((input, file, lang::compile_file(cx, file, &stem(&input.path), environment)?))
    }))?;
    let imported: Vec<_> = files.iter().flat_map(|(.., it)| it.imports.clone()).collect();
    let (mut monitors, mut paths_by_name) = (Vec::new(), HashMap::new());
    for (input, file, compiled) in files {
        // `*.tpc` also names the files that others import, which check nothing by themselves.
        if imported.contains(&loader.identity(&input.path)) {
            cx.diagnostics.retain(|it| it.labels.first().is_none_or(|(span, _)| span.file != file));
            continue;
        }
        for monitor in compiled.monitors {
            if let Some(first) = paths_by_name.insert(monitor.name.clone(), &input.path) {
                let both = format!("`{}` and `{}`", first.display(), input.path.display());
                let title = format!("two properties are named `{}`: {both}", monitor.name);
                let error = Diagnostic::error(title);
                return Err(cx.error(error.note("a property takes its name from its file")));
            }
            monitors.push(monitor);
        }
    }
    Ok(monitors)
}
