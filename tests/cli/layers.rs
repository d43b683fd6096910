//! The direction of the dependencies between the folders of `src`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::project::repository;

/// Each folder may use those beside it, and all that they may use. They come earlier, so no cycle can form.
const LAYERS: &[(&str, &[&str])] = &[
    ("source", &[]),
    ("bits", &[]),
    ("monitor", &["source", "bits"]),
    ("p4", &["source", "bits"]),
    ("report", &["source", "bits"]),
    ("lang", &["monitor"]),
    ("arch", &["p4"]),
    ("network", &["p4"]),
    ("packet", &["arch"]),
    ("place", &["monitor", "network"]),
    ("backend", &["place", "arch", "report"]),
    ("sim", &["arch", "network"]),
    ("scenario", &["network", "report", "packet"]),
    ("verify", &["packet", "network", "monitor"]),
    ("cover", &["verify"]),
    ("sla", &["verify"]),
    ("suggest", &["verify"]),
    ("operate", &["backend", "packet"]),
    ("page", &["backend", "sim", "scenario"]),
    ("project", &["backend", "scenario", "lang"]),
    ("driver", &["project", "operate", "sla", "page", "cover", "suggest"]),
    ("host", &["driver"]),
    ("lsp", &["driver"]),
    ("cli", &["host", "lsp"]),
];

fn allowed(folder: &str) -> BTreeSet<&'static str> {
    let at = LAYERS.iter().position(|(name, _)| *name == folder);
    let at = at.unwrap_or_else(|| panic!("`src/{folder}` has no place among the layers"));
    let (name, used) = LAYERS[at];
    assert!(used.iter().all(|it| LAYERS[..at].iter().any(|(earlier, _)| earlier == it)));
    used.iter().flat_map(|it| allowed(it)).chain([name]).collect()
}

/// The top-level modules that `text` names, in a module `depth` levels below the crate's root.
fn used(text: &str, depth: usize) -> BTreeSet<String> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = code.take_while(|line| *line != "#[cfg(test)]").collect::<Vec<_>>().join(" ");
    let code = code.replace(&"super::".repeat(depth), "crate::");
    let mut found = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        let first_word = |text: &str| -> String {
            text.trim_start().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect()
        };
        found.insert(first_word(path));
        // In `crate::{a::{b, c}, d}`, the names after the outer brace and its commas.
        let mut level = 0;
        for (at, letter) in path.char_indices() {
            level += i32::from(letter == '{') - i32::from(letter == '}');
            match (level, letter) {
                (..=0, _) => break,
                (1, '{' | ',') => drop(found.insert(first_word(&path[at + 1..]))),
                _ => {}
            }
        }
    }
    found.remove("");
    found
}

fn breaches(path: &Path, depth: usize, allowed: &BTreeSet<&str>) -> Vec<String> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|it| breaches(&it.unwrap().path(), depth + 1, allowed)).collect();
    }
    if path.extension().is_none_or(|it| it != "rs") {
        return Vec::new();
    }
    let used =
        used(&fs::read_to_string(path).unwrap(), depth - usize::from(path.ends_with("mod.rs")));
    let forbidden = used.into_iter().filter(|name| !allowed.contains(&name[..]));
    forbidden.map(|name| format!("{} uses `{name}`", path.display())).collect()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        each_folder_uses_only_those_below_it,
        every_way_of_naming_a_folder_is_seen,
        only_the_command_line_knows_of_flags,
    ]
}

fn each_folder_uses_only_those_below_it() {
    let entries = fs::read_dir(repository().join("src")).unwrap().map(|it| it.unwrap().path());
    let found = entries.filter(|path| path.is_dir()).flat_map(|folder| {
        breaches(&folder, 1, &allowed(folder.file_name().unwrap().to_str().unwrap()))
    });
    assert_eq!(found.collect::<Vec<_>>(), [""; 0]);
}

fn only_the_command_line_knows_of_flags() {
    fn users(path: &Path) -> Vec<String> {
        if path.is_dir() {
            return fs::read_dir(path).unwrap().flat_map(|it| users(&it.unwrap().path())).collect();
        }
        let uses_clap = fs::read_to_string(path).unwrap().contains("clap::");
        Vec::from_iter(uses_clap.then(|| path.display().to_string()))
    }
    let (inside, outside): (Vec<_>, Vec<_>) =
        users(&repository().join("src")).into_iter().partition(|it| it.contains("src/cli"));
    assert!(!inside.is_empty() && outside.is_empty(), "{outside:?}");
}

fn every_way_of_naming_a_folder_is_seen() {
    let text = "use crate::{a::{b, c}, d};\n// crate::e\nuse super::f;\nfn g() { super::super::h::i({ j }) }";
    assert_eq!(Vec::from_iter(used(text, 2)), ["a", "d", "h"]);
    assert!(allowed("backend").contains("monitor") && !allowed("sim").contains("monitor"));
}
