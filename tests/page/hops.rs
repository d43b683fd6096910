//! What a page says of each hop.

use serde_json::json;

use crate::support::browser::{ask, ask_at_width};
use crate::support::project::Project;

pub fn each_hop_shows_its_entry_and_a_drop_its_reason() {
    let project = Project::example("black-hole");
    let program = project.read("router.p4");
    let line = 1 + program.lines().position(|it| it.contains("default_action")).unwrap();
    let default = format!("s1: routes: default drop() router.p4:{line}");
    for command in ["sim", "test"] {
        let found = ask(
            &project.draw(command, 0),
            r##"return ["#1.1", "#1.2"].map((hash) => {
                go(hash);
                return all("#packet .hops tr").slice(1).map((it) => it.querySelector(".ends, .note").textContent);
            });"##,
        );
        let delivered = [
            "h1 → s1:1",
            "s1: routes: hdr.ipv4.dst = 10.0.2.3/32 => forward(port = 3) routes/s1.txt:3",
            "s1:3 → s4:1",
            "s4: routes: hdr.ipv4.dst = 10.0.2.0/24 => forward(port = 2) routes/spine.txt:2",
            "s4:2 → s2:3",
            "s2: routes: hdr.ipv4.dst = 10.0.2.3/32 => forward(port = 1) routes/s2.txt:3",
            "s2:1 → h3",
        ];
        let dropped = ["h1 → s1:1", &default, "s1: dropped in egress"];
        assert_eq!(found, json!([delivered, dropped]), "{command}");
    }
}

pub fn int_bytes_are_drawn() {
    let project = Project::example("int-core");
    for command in ["sim", "test"] {
        let found = ask(
            &project.draw(command, 0),
            r##"go("#1.1");
            return [texts("#packet .bytes"), texts("#packet .values"), texts("#packet .added"),
                texts("td, p").filter((it) => it.includes("MTU"))];"##,
        );
        let expected = json!([
            ["72", "72 + 28", "72 + 32", "72"],
            ["none", "INT", "INT", "none"],
            ["+28B", "+32B"],
            ["INT adds at most 44 bytes, for a fabric MTU of 1544."],
        ]);
        assert_eq!(found, expected, "{command}");
    }
}

pub fn the_link_to_a_checking_host_is_drawn() {
    let project = Project::example("host-xdp");
    for command in ["sim", "test"] {
        let found = ask(
            &project.draw(command, 0),
            r##"const packets = ["#1.1", "#2.1", "#3.2"].map((hash) => {
                go(hash);
                return [texts("#packet .ends").at(-1), texts("#packet .bytes").at(-1), all("#packet .crossing").length,
                    texts("#packet .hops code").includes("egress_port = 1"), names("#packet .node.rejected"), texts("#packet h2 span")[0]];
            });
            type("nav input", "delivered h5");
            return [packets, all("nav a:not([hidden])").map((it) => it.hash)];"##,
        );
        let packets = json!([
            ["s3:1 → h5", "60 + 15", 4, true, [], "delivered to h5"],
            ["s3:1 → h5", "60 + 15", 4, true, ["h5"], "rejected at h5"],
            ["s5:3 → s3:4", "60 + 2", 3, false, ["s3"], "rejected at s3"],
        ]);
        assert_eq!(found, json!([packets, ["#1.1", "#1.2", "#1.3"]]), "{command}");
    }
}

pub fn a_run_fits_a_phone() {
    let project = Project::example("host-xdp");
    let found = ask_at_width(
        &project.draw("sim", 0),
        390,
        r#"const scrolling = [document.documentElement, ...all(".scroll, .drawing")];
        return [innerWidth, scrolling.filter((it) => it.scrollWidth > it.clientWidth).length];"#,
    );
    assert_eq!(found, json!([390, 0]));
}
