//! The files in `editors`.

use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use serde_json::Value;

use crate::support::project::{Output, Project, assert_has, repository};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = crate::support::trials![the_extension_has_its_files_and_every_word];
    trials.extend(crate::support::trials![needs &["nvim"]; neovim_drives_the_server]);
    trials
}

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

fn the_extension_has_its_files_and_every_word() {
    let json = |name: &Value| -> Value {
        serde_json::from_str(&read(&format!("editors/vscode/{}", name.as_str().unwrap()))).unwrap()
    };
    let parts = &json(&"package.json".into())["contributes"];
    assert_eq!(json(&parts["languages"][0]["configuration"])["comments"]["lineComment"], "//");
    let grammar = json(&parts["grammars"][0]["path"]);
    assert_eq!(grammar["scopeName"], parts["grammars"][0]["scopeName"]);

    let (patterns, language) =
        (grammar.to_string().replace("\\b", " "), read("grammar/tpc.lalrpop"));
    let highlighted = Vec::from_iter(patterns.split(|it: char| !it.is_alphanumeric() && it != '_'));
    let fixed = language.split("Token::Fixed(\"").skip(1).map(|it| it.split('"').next().unwrap());
    let manual = read("docs/language.md");
    let table = manual.split("### Built-ins").nth(1).unwrap().split("\n#").next().unwrap();
    let builtins = table.lines().filter_map(|it| it.strip_prefix("| `")?.split('`').next());
    let words =
        Vec::from_iter(fixed.filter(|it| it.starts_with(char::is_alphabetic)).chain(builtins));
    assert!(words.contains(&"import") && words.contains(&"to_be_dropped"));
    words
        .iter()
        .for_each(|word| assert!(highlighted.contains(word), "`{word}` is not highlighted"));
}

fn neovim_drives_the_server() {
    let project = Project::example("slicing");
    project.write("init.lua", read("editors/neovim/tpc.lua"));
    project.write("session.lua", include_str!("neovim.lua"));
    let own = Path::new(env!("CARGO_BIN_EXE_tpc")).parent().unwrap().to_owned();
    let path = env::var_os("PATH").unwrap();
    let mut neovim = project.command_line("nvim --headless -n -i NONE -u init.lua -S session.lua");
    neovim.env("PATH", env::join_paths([own].into_iter().chain(env::split_paths(&path))).unwrap());
    for folder in ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"] {
        neovim.env(folder, project.path("home"));
    }
    Output::of(neovim.stdin(Stdio::null()), 0);

    let seen: Value = serde_json::from_str(&project.read("seen.json")).unwrap();
    assert_eq!(seen["failure"], Value::Null);
    for (key, part) in [
        ("diagnostic", "did you mean `hdr.ipv4.ttl`?"),
        ("labels", "\"ttl\""),
        ("definition", "/ipv4.p4"),
        ("hover", "It travels in"),
    ] {
        assert_has(&seen[key].to_string(), part);
    }
    assert_eq!(
        project.read("slicing.tpc"),
        "bit<8> ttl = %hdr.ipv4.ttl;\ncheck { if (ttl < 2) reject; }\n"
    );
}
