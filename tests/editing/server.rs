//! `tpc lsp`, over its standard input and output. In each text, `$` is the cursor.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::editor::{Editor, uri};
use crate::support::project::{Project, assert_has};

pub fn trials() -> Vec<libtest_mimic::Trial> {
    crate::support::trials![
        diagnostics_follow_the_text_and_the_project,
        completion_knows_the_program_the_statics_and_the_switches,
        hover_gives_types_and_bits,
        definitions_lead_into_every_kind_of_file,
        rename_keeps_to_one_meaning,
        a_static_is_renamed_with_its_values,
        a_tofino_program_and_no_project_are_served,
        every_prefix_of_a_file_is_answered,
    ]
}

struct Desk {
    project: Project,
    editor: Editor,
    uri: String,
}

impl Desk {
    fn new() -> Desk {
        let project = Project::example("slicing");
        project.edit(
            "router.p4",
            "struct headers_t",
            "#define WEB 80\nenum bit<8> Kind { PLAIN = 0, ODD = 1 }\nstruct headers_t",
        );
        project.write(
            "shared.tpc",
            "// Whether it is far.\ndef is_far(hops) = hops > 3;\nconst LIMIT = 4;\n",
        );
        Desk::at(project, "slicing.tpc")
    }

    fn at(project: Project, name: &str) -> Desk {
        let (mut editor, uri) = (Editor::start(&project), uri(&project.path(name)));
        editor.write(&uri, "", false);
        Desk { project, editor, uri }
    }

    /// Each as `line:column first line of the message`.
    fn diagnostics(&mut self, text: &str) -> Vec<String> {
        let show = |it: Value| {
            let (start, message) = (&it["range"]["start"], it["message"].as_str().unwrap());
            format!("{}:{} {}", start["line"], start["character"], message.lines().next().unwrap())
        };
        self.editor.write(&self.uri, text, true).into_iter().map(show).collect()
    }

    fn ask(&mut self, method: &str, text: &str, new_name: &str) -> Result<Value, String> {
        let before = text.split_once('$').unwrap().0;
        let column = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": column});
        self.editor.write(&self.uri, &text.replace('$', ""), true);
        let params =
            json!({"textDocument": {"uri": self.uri}, "position": position, "newName": new_name});
        self.editor.ask(&format!("textDocument/{method}"), params)
    }

    fn labels(&mut self, text: &str) -> Vec<String> {
        let items = self.ask("completion", text, "").unwrap();
        items
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["label"].as_str().unwrap().to_owned())
            .collect()
    }

    fn hover(&mut self, text: &str) -> String {
        self.ask("hover", text, "").unwrap()["contents"]["value"].as_str().unwrap_or("").to_owned()
    }

    fn text_of(&self, uri: &Value, typed: &str) -> (String, String) {
        let name = uri.as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        (if *uri == self.uri { typed.replace('$', "") } else { self.project.read(&name) }, name)
    }

    /// The file, and its text from the definition to the end of that line.
    fn definition(&mut self, typed: &str) -> String {
        let found = self.ask("definition", typed, "").unwrap();
        let ((text, name), start) = (self.text_of(&found["uri"], typed), &found["range"]["start"]);
        let line = text.lines().nth(start["line"].as_u64().unwrap() as usize).unwrap();
        format!("{name}: {}", &line[start["character"].as_u64().unwrap() as usize..])
    }

    /// Each file that changes, as it then is.
    fn renamed(&mut self, typed: &str, new: &str) -> Result<BTreeMap<String, String>, String> {
        let edit = self.ask("rename", typed, new)?;
        let files = edit["changes"].as_object().unwrap().iter().map(|(uri, edits)| {
            let (text, name) = self.text_of(&json!(uri), typed);
            let mut lines = Vec::from_iter(text.split('\n').map(str::to_owned));
            for edit in edits.as_array().unwrap().iter().rev() {
                let number =
                    |end: &str, part: &str| edit["range"][end][part].as_u64().unwrap() as usize;
                let columns = number("start", "character")..number("end", "character");
                lines[number("start", "line")].replace_range(columns, new);
            }
            (name, lines.join("\n"))
        });
        Ok(files.collect())
    }
}

fn diagnostics_follow_the_text_and_the_project() {
    let mut desk = Desk::new();
    let reads_tll = "check { if (%hdr.ipv4.tll == s1) reject; }";
    assert_eq!(desk.diagnostics(reads_tll), ["0:12 `hdr.ipv4` has no field `tll`"]);
    assert_eq!(
        desk.diagnostics("/* 😀é */ bool b;\r\ncheck { reject; }"),
        ["0:15 `b` is never read"]
    );
    assert_eq!(
        desk.diagnostics("check {\n    if (nowhere) reject;\n    if (path_length > 3) {"),
        ["2:25 this `{` is never closed", "1:8 unknown name `nowhere`"]
    );
    assert_has(&desk.diagnostics("check { if (@unset) reject; }")[0], "unset");
    assert_has(&desk.diagnostics("import \"absent.tpc\";")[0], "0:7 cannot read");

    desk.project.edit("ipv4.p4", "ttl;", "ttl;\n    bit<8> tll;");
    assert_eq!(desk.diagnostics(reads_tll), [""; 0]);
    desk.project.write("routes/s1.txt", "table_add nowhere");
    let said = desk.diagnostics("check { if (%hdr.ipv5.ttl == 1) reject; }");
    assert_has(&said[0], "0:0 the project has an error");
    assert_has(&said[1], "`hdr` has no field `ipv5`");

    let edits = desk.ask("formatting", "$check{reject;}", "").unwrap();
    assert_eq!(edits[0]["newText"], "check { reject; }\n");
    assert_eq!(desk.ask("formatting", "$check{", ""), Ok(Value::Null));
    assert_has(&desk.ask("nonsense", "$", "").unwrap_err(), "is not offered");
    assert!(desk.editor.ask("textDocument/hover", json!(7)).is_err());
    assert!(desk.editor.stop());
}

fn completion_knows_the_program_the_statics_and_the_switches() {
    let mut desk = Desk::new();
    assert_eq!(desk.labels("check { if (%$"), ["hdr", "meta", "standard_metadata"]);
    assert_eq!(
        desk.labels("check { if (%hdr.vlan.$\n}")[..3],
        ["drop_eligible", "ether_type", "id"]
    );
    assert_eq!(
        desk.labels("control bool own;\ncheck { if (@other && @$) }"),
        ["other", "own", "slice"]
    );
    assert_eq!(desk.labels("when Kind.$"), ["ODD", "PLAIN"]);
    assert_eq!(desk.labels("bit<8>[] xs; telemetry { xs.$ }"), ["append", "push"]);
    assert_eq!(desk.labels("// %hdr.$\n"), [""; 0]);
    assert!(desk.labels("header@hdr.ipv4.t$").contains(&"ttl".to_owned()));
    let text =
        "import \"shared.tpc\"; bool seen; init { bool gone; } check { for (id in path) if (s$";
    let names = desk.labels(text);
    for name in "s1 s5 seen id is_far LIMIT WEB ETHERTYPE_IPV4 waypoint switch_id reject".split(' ')
    {
        assert!(names.iter().any(|it| it == name), "{name}: {names:?}");
    }
    assert!(!names.contains(&"gone".to_owned()));
}

fn hover_gives_types_and_bits() {
    let mut desk = Desk::new();
    let text = "import \"shared.tpc\";\n// So far.\nbit<32> hops;\n\
        telemetry { bit<4> low = %hdr.ipv4.ttl[3:0]; if (low == 1) hops |= 3; }\n\
        check { if (is_far(hops + path_length) && egress_port in @open && switch_id == s2 || %hdr.ipv4.ttl == Kind.ODD) reject; }";
    for (word, parts) in [
        ("hops |", &["bit<32> hops", "So far.", "It travels in 2 bits."][..]),
        ("low ==", &["bit<4> low", "does not travel"]),
        ("ttl[", &["bit<8> %hdr.ipv4.ttl"]),
        ("open", &["control set<bit<9>> open"]),
        ("egress_port", &["bit<9> egress_port"]),
        ("s2", &["s2 = 2"]),
        ("ODD", &["const bit<8> Kind.ODD = 1"]),
        ("is_far", &["def is_far(hops) = hops > 3", "Whether it is far."]),
        ("check", &["`hops` 2"]),
    ] {
        let shown = desk.hover(&text.replace(word, &format!("${word}")));
        parts.iter().for_each(|part| assert_has(&shown, part));
    }
    let shown = desk.hover("one: waypoint(switch_id == s4);\ntwo: $waypoint(switch_id == s5);");
    assert!(shown.contains("`two` carries") && !shown.contains("`one`"), "{shown}");
    assert_has(&desk.hover("bit<8> x; check { if ($x"), "bit<8> x");
}

fn definitions_lead_into_every_kind_of_file() {
    let mut desk = Desk::new();
    for (typed, found) in [
        ("init { bool a; } check { bit<2> a; if ($a", "slicing.tpc: a; if (a"),
        ("check { if (any(a in path: $a == 1)) reject; }", "slicing.tpc: a in path"),
        ("import \"shared.tpc\"; when is_$far(1);", "shared.tpc: is_far(hops)"),
        ("import \"sha$red.tpc\";", "shared.tpc: // Whether"),
        ("when %hdr.ipv4.t$tl > 1;", "ipv4.p4: ttl;"),
        ("when %hdr.ipv4.dst$ > 1;", "ipv4.p4: dst;"),
        ("when %hdr.$ipv4.ttl > 1;", "router.p4: ipv4;"),
        ("when $WEB > 1;", "router.p4: WEB 80"),
        ("when Kind.$ODD > 1;", "router.p4: ODD = 1"),
        ("when $ETHERTYPE_IPV4 > 1;", "ipv4.p4: ETHERTYPE_IPV4 ="),
        ("when $@slice > 1;", "values.toml: slice"),
        ("when switch_id == $s4;", "routed.json: \"s4\": {"),
    ] {
        assert_has(&desk.definition(typed), found);
    }
    assert_eq!(
        desk.ask("definition", "when %standard_metadata.$egress_spec > 1;", ""),
        Ok(Value::Null)
    );
}

fn rename_keeps_to_one_meaning() {
    let mut desk = Desk::new();
    let text = "bit<8> $ttl = @ttl; def f(ttl) = ttl; // ttl\n\
        check { if (ttl > %hdr.ipv4.ttl) reject(\"ttl\", f(ttl)); }";
    let renamed = "bit<8> first = @ttl; def f(ttl) = ttl; // ttl\n\
        check { if (first > %hdr.ipv4.ttl) reject(\"ttl\", f(first)); }";
    assert_eq!(desk.renamed(text, "first").unwrap()["slicing.tpc"], renamed);
    let text = "check { for ($s1 in path) if (s1 == 1) pass; else report(s1); report(s1); }";
    let renamed = "check { for (id in path) if (id == 1) pass; else report(id); report(s1); }";
    assert_eq!(desk.renamed(text, "id").unwrap()["slicing.tpc"], renamed);
    let files = desk.renamed("import \"shared.tpc\"; when is_far($LIMIT);", "MOST").unwrap();
    assert_has(&files["shared.tpc"], "const MOST = 4;");
    assert_has(&files["slicing.tpc"], "is_far(MOST)");
    for new in ["b", "path", "reject", "true", "1a", "a b", ""] {
        assert!(desk.renamed("bool $a; bool b;", new).is_err(), "{new}");
    }
    for text in ["when %hdr.ipv4.$ttl > 1;", "when $switch_id == 1;", "$waypoint(true);"] {
        assert!(desk.ask("prepareRename", text, "").is_err(), "{text}");
    }
}

fn a_static_is_renamed_with_its_values() {
    let mut desk = Desk::new();
    desk.project.write("other.tpc", "control bit<8> slice; check { if (slice == 9) reject; }");
    desk.project.edit("tpc.toml", "\"slicing.tpc\"", "\"slicing.tpc\", \"other.tpc\"");
    let text =
        "bit<8> slice = @$slice; telemetry { if (slice != @slice) reject(\"left its slice\"); }";
    let files = desk.renamed(text, "zone").unwrap();
    assert_eq!(
        Vec::from_iter(files.keys()),
        ["other.tpc", "scenarios.toml", "slicing.tpc", "values.toml"]
    );
    assert_has(&files["slicing.tpc"], "slice = @zone; telemetry { if (slice != @zone)");
    files.iter().for_each(|(name, text)| desk.project.write(name, text));
    desk.project.run("test --deny-warnings", 0);
}

fn a_tofino_program_and_no_project_are_served() {
    let project = Project::example("slicing");
    project.edit("tpc.toml", "router.p4", "tna-router.p4");
    let mut desk = Desk::at(project, "a folder/new.tpc");
    assert!(desk.labels("when %ig_intr_md.$").contains(&"ingress_port".to_owned()));
    assert_has(&desk.definition("when %hdr.ipv4.$ttl > 1;"), "ipv4.p4: ttl;");
    let mut desk = Desk::at(Project::empty(), "alone.tpc");
    assert_eq!(desk.diagnostics("check { if (%hdr.any.field == 1) reject; }"), [""; 0]);
    assert_has(&desk.hover("bool $a = @b; check { if (a != @b) reject; }"), "It travels in 1 bit.");
    assert_eq!(desk.editor.write("untitled:Untitled-1", "check { reject }", false).len(), 1);
}

/// As if it were typed, with each request at the cursor.
fn every_prefix_of_a_file_is_answered() {
    let mut desk = Desk::new();
    let text = include_str!("untidy.tpc").to_owned()
        + "\nimport \"shared.tpc\"; def f(bit<8> a, b) = a + b[0].c; property p(x) { bool y; } n: p(1) when ] . in ) for";
    for (end, _) in text.char_indices().step_by(13) {
        for method in ["completion", "hover", "definition", "rename"] {
            _ = desk.ask(method, &format!("{}$", &text[..end]), "fresh");
        }
    }
    assert!(desk.editor.stop());
}
