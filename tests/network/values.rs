use std::path::Path;

use tpc::network::values::{Assignment, Contents, Shape, Values};
use tpc::source::{Context, MemoryLoader, Reported, Span};

use super::{LINE, assert_refuses, assert_warns, succeed, topology};

/// The widths of the keys, whether it is a set, the value's width and a list's capacity.
type Type = (&'static [u32], bool, u32, Option<u32>);

const BYTE: Type = (&[], false, 8, None);

fn load(cx: &mut Context, text: &str) -> Result<Values, Reported> {
    Values::load(cx, &MemoryLoader::default().with("values", text), Path::new("values"), None)
}

fn resolve(
    cx: &mut Context,
    text: &str,
    (keys, is_set, width, capacity): Type,
) -> Result<Assignment, Reported> {
    let span = Span::new(cx.sources.add("property.tpc", "x"), 0..1);
    let shape = Shape {
        name: "x".into(),
        key_widths: keys.into(),
        prefixes: Vec::new(),
        is_set,
        width,
        capacity,
        span,
    };
    load(cx, text)?.resolve(cx, &shape, &topology(LINE))
}

fn as_default(value: &str) -> String {
    format!(r#"{{"default": {{"x": {value}}}}}"#)
}

fn contents(value: &str, ty: Type) -> Contents {
    (*succeed(|cx| resolve(cx, &as_default(value), ty)).default.unwrap()).clone()
}

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        scalars_have_many_spellings,
        lists_sets_and_dicts,
        a_switch_replaces_the_default_whole,
        errors_are_at_their_place,
        only_a_near_miss_is_warned_of,
    ]
}

fn scalars_have_many_spellings() {
    for (text, value) in [
        ("7", 7),
        ("7.0", 7),
        (r#""10.0.0.0""#, 0x0a00_0000),
        ("true", 1),
        (r#""0x1F""#, 31),
        (r#""10.0.1.1""#, 0x0a00_0101),
        (r#""08:00:00:00:0A:0b""#, 0x0800_0000_0a0b),
        (r#""fe80::1""#, 0xfe80 << 112 | 1),
        (r#""s7""#, 7),
        ("340282366920938463463374607431768211455", u128::MAX),
    ] {
        assert_eq!(
            contents(text, (&[], false, 128, None)),
            [(vec![], vec![value])].into(),
            "{text}"
        );
    }
}

fn lists_sets_and_dicts() {
    assert_eq!(contents(r#"[2, "s1"]"#, (&[], false, 8, Some(3))), [(vec![], vec![2, 1])].into());
    assert_eq!(
        contents(r#"[[1, 2], "3, s7"]"#, (&[8, 8], true, 1, None)),
        [(vec![1, 2], vec![1]), (vec![3, 7], vec![1])].into()
    );
    assert_eq!(
        contents(r#"{"10.0.0.1, 2": [4, 5]}"#, (&[32, 8], false, 8, Some(2))),
        [(vec![0x0a00_0001, 2], vec![4, 5])].into()
    );
}

fn a_switch_replaces_the_default_whole() {
    let text = "default.x = [1, 0x2]\n[switches.s7]\nx = [0o3, 1_0]\n";
    let assignment = succeed(|cx| resolve(cx, text, (&[8], true, 1, None)));
    let members =
        |switch| assignment.on(switch).unwrap().keys().flatten().copied().collect::<Vec<_>>();
    assert_eq!([members(0), members(1)], [[1, 2], [3, 10]]);
}

fn errors_are_at_their_place() {
    for (value, ty, title, place) in [
        ("256", BYTE, "does not fit in 8 bits", "256"),
        ("-1", BYTE, "whole number", "-1"),
        ("1.5", BYTE, "whole number", "1.5"),
        (r#""s9""#, BYTE, "whole number", r#""s9""#),
        ("[1]", BYTE, "expected a number", "[1]"),
        ("[1, 2]", (&[], false, 8, Some(1)), "at most 1", "2"),
        (r#"{"1": 1}"#, (&[8, 8], false, 8, None), "number of parts", r#""1""#),
        (r#"{"1": 1, "0x1": 2}"#, (&[8], false, 8, None), "another value", r#""0x1""#),
    ] {
        assert_refuses(title, place, |cx| resolve(cx, &as_default(value), ty));
    }
    assert_refuses("no switch `s2`", "s2", |cx| resolve(cx, "switches.s2.x = 1", BYTE));
    assert_refuses("unknown key `x`", "x", |cx| resolve(cx, "x = 1", BYTE));
    assert_refuses("not valid TOML", "x", |cx| resolve(cx, "[default]\nx = 1\nx = 2", BYTE));
}

fn only_a_near_miss_is_warned_of() {
    let text = "[default]\nfirewall = 1\nslcie = 1";
    assert_warns("no property uses", "slcie", |cx| {
        load(cx, text).map(|it| it.warn_unused(cx, ["slice"]))
    });
}
