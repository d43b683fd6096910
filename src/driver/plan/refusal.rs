//! Why the Tofino compiler refused a program, and what the user can do about it.

const SMALLER: &str =
    "try the other `--mode`, a smaller `--max-hops`, fewer properties, or Tofino 2";

/// Words of the compiler's message, what they mean, and a way out. The first that matches is taken.
const CAUSES: [(&[&str], &str, &str); 6] = [
    (
        &[
            "stages, using",
            "Could not place table",
            "table placement",
            "Table placement",
            "Too many tables",
        ],
        "the chip has too few stages for the program and the checker",
        SMALLER,
    ),
    (
        &["PHV allocation", "PHV Allocation", "slicing the following group"],
        "the chip has too few PHV containers for the program and the checker",
        "use narrower types or shorter lists, list fewer values in reports, or try the other `--mode`",
    ),
    (
        &["parse depth"],
        "egress cannot parse both the checker's bytes and the program's headers",
        "use `--mode hop`, or read fewer fields",
    ),
    (
        &["match registers", "tcam space", "TCAM rows", "extractor"],
        "the chip's parser has no room for the states that take telemetry off",
        "try the other `--encapsulation`",
    ),
    (
        &["field dictionary"],
        "the chip's deparser cannot emit both the program's headers and the checker's",
        "try the other `--encapsulation`, or `--mode hop`",
    ),
    (&["Power worst case"], "the program and the checker pass the chip's budget of power", SMALLER),
];

/// For a linked program, of which the compiler has `said` this.
pub fn explain(said: &str, compiles_alone: bool) -> String {
    let known = CAUSES.iter().find(|(words, ..)| words.iter().any(|it| said.contains(it)));
    let (cause, way_out) = match known {
        _ if !compiles_alone => ("the program does not compile by itself", "mend that first"),
        Some(&(_, cause, way_out)) => (cause, way_out),
        None => (
            "the compiler takes the program, but not the code that `tpc` adds",
            "try the other `--mode`, and report this to `tpc` with the property",
        ),
    };
    format!("{cause}; {way_out}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_checker_is_blamed_only_where_the_program_compiles_alone() {
        let said = "error: tofino supports up to 12 stages, using 13";
        assert!(explain(said, true).starts_with("the chip has too few stages"));
        assert!(explain(said, false).starts_with("the program does not compile by itself"));
        assert!(explain("Compiler Bug: null", true).contains("report this"));
    }
}
