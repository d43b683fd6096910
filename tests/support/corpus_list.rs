//! The programs that the corpus lists.

use std::fs;
use std::path::{Path, PathBuf};

use tpc::p4::Options;

pub fn v1model_programs(root: &Path) -> Vec<(String, PathBuf, Options)> {
    programs(root, "v1model")
}

/// Each row of `corpus.tsv` for an architecture, as a name for its test, its file and its flags.
pub fn programs(root: &Path, architecture: &str) -> Vec<(String, PathBuf, Options)> {
    let list = fs::read_to_string(root.join("corpus.tsv")).unwrap_or_default();
    let rows = list.lines().filter_map(|row| {
        let [kind, repository, path, flags] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        if kind != architecture {
            return None;
        }
        let name = format!("{repository}/{path}{}", flags.replace(' ', ""));
        let (repository, mut options) = (root.join(repository), Options::default());
        for flag in flags.split_whitespace() {
            match flag.split_at(2) {
                ("-I", folder) => options.include_dirs.push(repository.join(folder)),
                (_, define) => options.defines.push(match define.split_once('=') {
                    Some((name, value)) => (name.into(), Some(value.into())),
                    None => (define.into(), None),
                }),
            }
        }
        Some((name, repository.join(path), options))
    });
    rows.collect()
}
