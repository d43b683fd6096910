//! The `tpc` binary, run as a user runs it.

mod compile;
mod general;
mod sim;
mod test;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

/// A folder that holds the slicing example, with all that it needs.
struct Project(TempDir);

struct Output {
    out: String,
    err: String,
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Project {
    fn new() -> Project {
        let project = Project(TempDir::new().unwrap());
        for (from, to) in [("slicing", ""), ("common", ""), ("common/routes", "routes")] {
            for (name, bytes) in contents(&repository().join("examples").join(from)) {
                project.write(Path::new(to).join(name), bytes);
            }
        }
        project.edit("tpc.toml", "../common/", "");
        project
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, text.replace(from, to));
    }

    fn command(&self, arguments: &str) -> Command {
        command(self.0.path(), arguments)
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Output {
        run(self.0.path(), arguments, status)
    }
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tpc"));
    command.args(arguments.split_whitespace()).current_dir(folder).env("NO_COLOR", "1");
    command
}

#[track_caller]
fn run(folder: &Path, arguments: &str, status: i32) -> Output {
    let output = command(folder, arguments).output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "tpc {arguments}\n{out}\n{err}");
    Output { out, err }
}

impl Output {
    fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}\n{}", self.out))
    }
}

/// The files directly in a folder.
fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .filter_map(|it| Some((it.file_name().into_string().ok()?, fs::read(it.path()).ok()?)))
        .collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
