//! The v1model programs that the corpus lists.

use std::fs;
use std::path::{Path, PathBuf};

use tpc::p4::Options;

/// Each row of `corpus.tsv` as a name for its test, its file and its flags.
pub fn v1model_programs(root: &Path) -> Vec<(String, PathBuf, Options)> {
    let list = fs::read_to_string(root.join("corpus.tsv")).unwrap_or_default();
    let rows = list.lines().filter_map(|row| {
        let ["v1model", repository, path, flags] = row.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = format!("{repository}/{path}{}", flags.replace(' ', ""));
        let (repository, mut options) = (root.join(repository), Options::default());
        for flag in flags.split_whitespace() {
            match flag.split_at(2) {
                ("-I", folder) => options.include_dirs.push(repository.join(folder)),
                (_, name) => options.defines.push((name.into(), None)),
            }
        }
        Some((name, repository.join(path), options))
    });
    rows.collect()
}
