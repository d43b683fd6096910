//! Settings as the keys of a `tpc.toml` in another folder.

use std::path::{Component, Path, PathBuf};

use toml::{Table, Value};

use super::int::ON_UNKNOWN;
use super::settings::{ENCAPSULATIONS, MODES, TARGETS};
use super::{Input, Settings};
use crate::backend::DEFAULT_ETHER_TYPE;
use crate::source::Loader;

/// Every key that says what the network is and how it is checked, bar `rollout`. The files stay
/// where they are, and are named from `folder`, which need not exist yet.
pub fn project_file(settings: &Settings, folder: &Path, loader: &dyn Loader) -> Table {
    let from = real_path(loader, folder);
    let path = |path: &Path| Value::from(relative(&from, &real_path(loader, path)));
    let input = |input: &Option<Input>| input.as_ref().map(|it| path(&it.path));
    let inputs = |inputs: &[Input]| list(inputs.iter().map(|it| path(&it.path)));
    let defines = settings.p4_options.defines.iter().map(|(name, value)| match value {
        Some(value) => format!("{name}={value}"),
        None => name.clone(),
    });
    let ether_type = Some(settings.ether_type).filter(|&it| it != DEFAULT_ETHER_TYPE);
    let mut keys = vec![
        ("origin", Some(path(&settings.origin))),
        ("properties", inputs(&settings.properties)),
        ("invariants", inputs(&settings.invariants)),
        ("p4", input(&settings.p4)),
        ("include", list(settings.p4_options.include_dirs.iter().map(|it| path(it)))),
        ("define", list(defines)),
        ("topology", input(&settings.topology)),
        ("values", input(&settings.values)),
        ("scenarios", inputs(&settings.scenarios)),
        ("traffic", input(&settings.traffic)),
        ("assume", list(settings.assume.iter().cloned())),
        ("link_down", list(settings.link_down.iter().map(|it| it.text.clone()))),
        ("mode", word(MODES, settings.mode)),
        ("max_hops", settings.max_hops.map(Value::from)),
        ("target", settings.target.and_then(|it| word(TARGETS, it))),
        ("ether_type", ether_type.map(|it| u32::from(it).into())),
        ("encapsulation", settings.encapsulation.and_then(|it| word(ENCAPSULATIONS, Some(it)))),
        ("report_rate", settings.report_rate.map(Value::from)),
        ("report_path", settings.report_path.then(|| true.into())),
    ];
    if let Some(int) = &settings.int {
        keys.extend([
            ("telemetry", Some("int".into())),
            ("int_port", Some(u32::from(int.port).into())),
            ("int_unknown", word(ON_UNKNOWN, int.unknown)),
            ("int_instructions", int.instructions.map(|it| u32::from(it).into())),
            ("int_source_words", Some(int.source_words.into())),
            ("int_mtu", int.mtu.map(Value::from)),
            ("int_unchanged", list(int.unchanged.iter().cloned())),
            ("int_exempt", list(int.exempt.iter().map(ToString::to_string))),
        ]);
    }
    keys.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

/// The name by which a `tpc.toml` in `folder` finds `path`.
pub fn path_from(folder: &Path, path: &Path, loader: &dyn Loader) -> String {
    relative(&real_path(loader, folder), &real_path(loader, path))
}

fn list<T: Into<Value>>(items: impl Iterator<Item = T>) -> Option<Value> {
    Some(items.map(Into::into).collect::<Vec<Value>>())
        .filter(|it| !it.is_empty())
        .map(Value::Array)
}

fn word<T: PartialEq>(choices: &[(&str, T)], chosen: T) -> Option<Value> {
    choices.iter().find(|it| it.1 == chosen).map(|it| it.0.into())
}

/// Links among the folders are followed. A file keeps its name, since a property is called by it.
fn real_path(loader: &dyn Loader, path: &Path) -> PathBuf {
    let as_folder = path.join(".");
    match (path.parent(), path.components().next_back()) {
        _ if loader.is_folder(&as_folder) => loader.identity(&as_folder),
        (Some(parent), Some(Component::ParentDir)) => {
            let mut above = real_path(loader, parent);
            above.pop();
            above
        }
        (Some(parent), Some(last)) => real_path(loader, parent).join(last),
        _ => path.to_owned(),
    }
}

fn relative(folder: &Path, path: &Path) -> String {
    let shared = folder.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    if shared == 0 {
        return path.display().to_string();
    }
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let steps = up.chain(path.components().skip(shared)).map(|it| it.as_os_str().to_string_lossy());
    let steps: Vec<_> = steps.collect();
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}
