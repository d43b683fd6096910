//! A temporary folder, and the `tpc` binary run in it as a user runs it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub struct Project(TempDir);

#[derive(Debug, PartialEq)]
pub struct Output {
    pub out: String,
    pub err: String,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

impl Project {
    pub fn empty() -> Project {
        Project(TempDir::new().unwrap())
    }

    /// A copy of a folder of the repository.
    pub fn copy_of(folder: &str) -> Project {
        let project = Project::empty();
        copy_tree(&repository().join(folder), project.folder());
        project
    }

    /// A copy of an example, with the files of `examples/common` beside its own.
    pub fn example(name: &str) -> Project {
        let project = Project::copy_of("examples/common");
        copy_tree(&repository().join("examples").join(name), project.folder());
        for (name, bytes) in contents(project.folder()) {
            project.write(name, String::from_utf8(bytes).unwrap().replace("../common/", ""));
        }
        project
    }

    /// So many properties, each of which lists a source and a destination. One packet makes the first
    /// report, and another the last two.
    pub fn listing_addresses(count: u16) -> Project {
        let project = Project::example("slicing");
        let listed = "%hdr.ipv4.src, %hdr.ipv4.dst";
        let mut source = format!(
            "property port(number) {{ check {{ if (%hdr.ports.dst == number) report({listed}); }} }}\n"
        );
        source.extend(
            (1..count)
                .map(|at| format!("p{at}: port({});\n", if at + 1 == count { count } else { at })),
        );
        source += &format!(
            "check {{ if (%hdr.ports.dst == {count}) report({listed}, %hdr.ports.dst); }}"
        );
        project.write("slicing.tpc", source);
        project.write("values.toml", "");
        let send = |port, by: &str| {
            format!(
                "[[scenario.send]]\nfrom = 'h1'\nto = 'h3'\nudp.dst = {port}\ndelivered = 'h3'\nreported = [{by}]\n"
            )
        };
        let last = format!("{{ by = 'slicing' }}, {{ by = 'p{}' }}", count - 1);
        let sends = send(1, "{ by = 'p1' }") + &send(count, &last);
        project.write("scenarios.toml", format!("[[scenario]]\nname = 'ports'\n{sends}"));
        project
    }

    /// Two routers and two dual-stack hosts, whose program drops what is not sent to a gateway's MAC.
    pub fn dual_stack() -> Project {
        Project::copy_of("tests/programs/dual-stack")
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert_has(&text, from);
        self.write(name, text.replace(from, to));
    }

    /// `tpc`, with arguments that are separated by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        self.command_line(&format!("tpc {arguments}"))
    }

    /// Any program, named by the line's first word.
    pub fn command_line(&self, line: &str) -> Command {
        command_line(self.folder(), line)
    }

    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> Output {
        run(self.folder(), arguments, status)
    }

    #[track_caller]
    pub fn run_line(&self, line: &str, status: i32) -> Output {
        Output::of(&mut self.command_line(line), status)
    }
}

fn command_line(folder: &Path, line: &str) -> Command {
    let mut words = line.split_whitespace();
    let program = words.next().unwrap();
    let mut command =
        Command::new(if program == "tpc" { env!("CARGO_BIN_EXE_tpc") } else { program });
    command.args(words).current_dir(folder).env("NO_COLOR", "1");
    command
}

/// Runs `tpc` in any folder.
#[track_caller]
pub fn run(folder: &Path, arguments: &str, status: i32) -> Output {
    Output::of(&mut command_line(folder, &format!("tpc {arguments}")), status)
}

impl Output {
    /// Runs a command, which must exit with `status`.
    #[track_caller]
    pub fn of(command: &mut Command, status: i32) -> Output {
        let output = command.output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}\n{err}");
        Output { out, err }
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}\n{}", self.out))
    }
}

/// Leaves out `build`, where a developer may have compiled.
pub fn copy_tree(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        if !entry.path().is_dir() {
            fs::copy(entry.path(), to.join(entry.file_name())).unwrap();
        } else if entry.file_name() != "build" {
            copy_tree(&entry.path(), &to.join(entry.file_name()));
        }
    }
}

/// The files directly in a folder.
pub fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries
        .filter_map(|it| Some((it.file_name().into_string().ok()?, fs::read(it.path()).ok()?)))
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
