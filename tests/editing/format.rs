//! `tpc fmt`.

use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use tpc::driver::build::{BuildOptions, Builder};
use tpc::lang::{self, outline};
use tpc::project::{self, Overrides, Settings};
use tpc::source::{Context, MemoryLoader};

use crate::support::generate::{Case, forwarding_files, setting};
use crate::support::needs;
use crate::support::project::{Output, Project, assert_has, repository};

const UNTIDY: &str = include_str!("untidy.tpc");

pub fn trials() -> Vec<libtest_mimic::Trial> {
    let mut trials = crate::support::trials![
        an_untidy_file_is_laid_out,
        the_shipped_properties_are_formatted,
        comments_anywhere_are_kept_and_the_result_is_stable,
        generated_properties_compile_to_the_same_switches,
        the_command_checks_writes_and_pipes,
        a_file_with_errors_is_left_alone,
    ];
    trials.extend(crate::support::trials![needs &[needs::CORPUS]; hydras_programs_are_stable]);
    trials
}

fn format(text: &str) -> Result<String, String> {
    let mut cx = Context::default();
    let file = cx.sources.add("property.tpc", text);
    lang::format(&mut cx, file).map_err(|_| cx.render())
}

/// Formats, and holds the result to being stable, and to differing only in white space.
#[track_caller]
fn formatted(text: &str) -> String {
    let once = format(text).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    assert_eq!(format(&once).as_ref(), Ok(&once), "\n{once}");
    assert_eq!(
        String::from_iter(once.split_whitespace()),
        String::from_iter(text.split_whitespace())
    );
    once
}

fn properties(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let paths = entries.flat_map(|it| if it.is_dir() { properties(&it) } else { vec![it] });
    paths.filter(|it| it.extension().is_some_and(|it| it == "tpc")).collect()
}

fn an_untidy_file_is_laid_out() {
    assert_eq!(formatted(UNTIDY), include_str!("tidy.tpc").replace('\r', ""));
    assert_eq!(formatted(" \n"), "");
}

/// So formatting them cannot change a byte of what they compile to.
fn the_shipped_properties_are_formatted() {
    let paths = properties(&repository().join("examples"));
    assert!(paths.len() >= 18);
    for path in paths {
        let text = fs::read_to_string(&path).unwrap().replace('\r', "");
        assert_eq!(formatted(&text), text, "{}", path.display());
    }
}

fn hydras_programs_are_stable() {
    let paths = properties(&needs::corpus().unwrap().join("cornell-netlab/hydra-artifact"));
    let texts = paths.iter().map(|it| fs::read_to_string(it).unwrap());
    let parsed =
        texts.filter(|it| format(it).map_err(|why| assert!(!why.contains("would change"))).is_ok());
    assert!(parsed.inspect(|it| _ = formatted(it)).count() >= 55);
}

/// The text with random white space and comments between its tokens.
fn scattered(text: &str, random: &mut Rng) -> String {
    const GAPS: [&str; 8] = [
        "\n",
        "\n\n\n",
        " /* a */ ",
        " // b\n",
        "\n// c\n\n",
        "\n/* d */ ",
        " /* e\n f */\n",
        "\t",
    ];
    let file = Context::default().sources.add("", text);
    let (mut out, mut end) = (String::new(), 0);
    for piece in outline::pieces(file, text).unwrap() {
        out += &text[end..piece.range.start];
        // `length %x` is a call only while the `%` touches its name.
        while !out.ends_with('%') && random.u8(..8) == 0 {
            out += GAPS[random.usize(..GAPS.len())];
        }
        out += piece.text;
        end = piece.range.end;
    }
    out
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    let first = setting("TPC_SEED", 0);
    first..first + setting("TPC_CASES", count)
}

fn comments_anywhere_are_kept_and_the_result_is_stable() {
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let generated = Case::new(seed).properties.into_iter().map(|it| it.source);
        for text in generated.chain([UNTIDY.to_owned()]) {
            formatted(&text);
            formatted(&scattered(&text, random));
        }
    }
}

/// The stamp, and each program and entry. Comments are left out, since they quote the source.
fn compiled(case: &Case) -> Option<Vec<String>> {
    let files = case.files().into_iter().chain(forwarding_files());
    let loader = files.fold(MemoryLoader::default(), |all, (name, text)| all.with(name, text));
    let cx = &mut Context::default();
    let settings = Settings::resolve(cx, &loader, Overrides::of("tpc.toml")).unwrap();
    let project = project::Project::load(cx, &loader, settings).unwrap();
    let build = Builder::new(&project).compile(cx, BuildOptions::default()).ok()?;
    let programs =
        build.programs.iter().map(|it| Vec::from_iter(tpc::p4::tokens(&it.text)).join(" "));
    let entries = build.switches.iter().flatten().map(|it| format!("{:?}", it.commands));
    Some(programs.chain(entries).chain([format!("{:?}", build.manifest.stamp)]).collect())
}

fn generated_properties_compile_to_the_same_switches() {
    let compared = seeds(16).filter(|&seed| {
        let (mut case, random) = (Case::new(seed), &mut Rng::with_seed(seed));
        case.properties.iter_mut().for_each(|it| it.source = scattered(&it.source, random));
        let before = compiled(&case);
        case.properties.iter_mut().for_each(|it| it.source = formatted(&it.source));
        assert!(compiled(&case) == before, "seed {seed}");
        before.is_some()
    });
    assert!(compared.count() > 0);
}

fn the_command_checks_writes_and_pipes() {
    let project = Project::empty();
    project.write("a/b/one.tpc", "\u{feff}check{reject;}\r\n// why\r\n");
    project.write("a/two.tpc", "check { reject; }\r\n");
    project.write("a/.hidden/three.tpc", "check{}");
    assert_eq!(project.run("fmt --check a", 1).out.replace('\\', "/"), "a/b/one.tpc\n");
    assert_has(&project.read("a/b/one.tpc"), "check{");
    project.run("fmt", 0);
    assert_eq!(project.read("a/b/one.tpc"), "\u{feff}check { reject; }\r\n// why\r\n");
    assert_eq!(project.run("fmt --check a/two.tpc a/b/one.tpc", 0).out, "");
    let input = fs::File::open(project.path("a/.hidden/three.tpc")).unwrap();
    assert_eq!(Output::of(project.command("fmt -").stdin(input), 0).out, "check {}\n");
}

fn a_file_with_errors_is_left_alone() {
    let project = Project::empty();
    project.write("broken.tpc", "check{reject}");
    project.write("latin.tpc", b"check{reject;} // caf\xe9");
    project.write("typed.tpc", "check{if(unknown)reject;}");
    let said = project.run("fmt broken.tpc latin.tpc typed.tpc absent.tpc", 2).err;
    for part in ["missing `;`", "`latin.tpc` is not UTF-8", "cannot read `absent.tpc`"] {
        assert_has(&said, part);
    }
    assert_eq!(project.read("broken.tpc"), "check{reject}");
    assert_eq!(project.read("typed.tpc"), "check { if (unknown) reject; }\n");
}
