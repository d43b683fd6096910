//! What scenarios do between packets, on both engines.

use libtest_mimic::Trial;
use tpc::host::bmv2::TOOLS;

use crate::support::project::{Project, assert_has};
use crate::support::trials;

pub fn trials() -> Vec<Trial> {
    let mut trials = trials![
        every_step_runs_in_the_simulator,
        a_group_with_no_member_left_runs_no_action,
        a_value_set_changes,
        sim_tells_each_step,
        a_wrong_step_is_refused_at_its_place,
        link_down_is_held_to_the_program,
        a_watched_port_is_left_out_of_what_is_written
    ];
    trials.extend(trials![needs TOOLS; every_step_runs_on_bmv2]);
    trials
}

fn project() -> Project {
    Project::copy_of("tests/simulator/steps")
}

fn every_step_runs_in_the_simulator() {
    for mode in ["hop", "edge"] {
        let out = project().run(&format!("test --mode {mode} --html page.html"), 0).out;
        assert_has(&out, "6 passed, 0 failed, 0 skipped");
    }
}

fn every_step_runs_on_bmv2() {
    assert_has(&project().run("test --engine bmv2", 0).out, "6 passed, 0 failed, 0 skipped");
}

/// BMv2 follows a stray pointer there.
fn a_group_with_no_member_left_runs_no_action() {
    let project = project();
    let steps = "[[scenario.step]]\nlink_down = [['s1', 's2'], ['s1', 's3']]";
    let send = "[[scenario.send]]\nfrom = 'h1'\nto = 'h2'\npath = ['s1']\ndropped = true";
    project.write("scenarios.toml", format!("[[scenario]]\nname = 'x'\n{steps}\n{send}\n"));
    assert_has(&project.run("sim", 0).out, "dropped in ingress");
}

/// BMv2 stops at `pvs_add` for this set, with or without steps.
fn a_value_set_changes() {
    let project = project();
    let turn = |command: &str, fate: &str| {
        let step = format!("[[scenario.step]]\nentries.s2 = '{command} blocked 0x0800'");
        format!("{step}\n[[scenario.send]]\nfrom = 'h1'\nto = 'h2'\n{fate}\n")
    };
    let turns = turn("pvs_add", "dropped = true") + &turn("pvs_remove", "delivered = 'h2'");
    project.write("scenarios.toml", format!("[[scenario]]\nname = 'x'\n{turns}"));
    assert_has(&project.run("test", 0).out, "1 passed");
}

fn sim_tells_each_step() {
    let out = project().run("sim --trace", 0).out;
    assert_has(&out, "-- the link from s2-p2 to s4-p1 goes down\n");
    assert_has(&out, "the link of port 2 is down");
    assert_has(&out, "-- s2 restarts\n-- wait 10 ms\n");
    // The trace names the entry that a step wrote.
    assert_has(&out, "hdr.ethernet.dst = 2 => forward(port = 4)");
}

fn a_wrong_step_is_refused_at_its_place() {
    let project = project();
    let send = "[[scenario.send]]\nfrom = 'h1'\nto = 'h2'\n";
    for (step, error) in [
        ("link_down = ['s1', 's4']", "the topology has no such link"),
        ("link_down = ['s1', 's9']", "no host or switch `s9`"),
        ("link_down = ['s1']", "a link is named by its two ends"),
        ("link_up = ['s1', 's2']", "this link is already up"),
        ("wait = 'soon'", "expected a delay"),
        ("restart = 'h1'", "the topology has no switch `h1`"),
        ("entries.s1 = 'table_add nothing forward 1 => 1'", "there is no table `nothing`"),
        ("remove.s2 = 'direct 9'", "the switch has no such entry"),
        ("values.switches.s9.zone = 1", "the topology has no switch `s9`"),
    ] {
        let text = format!("[[scenario]]\nname = 'x'\n[[scenario.step]]\n{step}\n{send}");
        project.write("scenarios.toml", text);
        let said = project.run("test", 2).err;
        assert_has(&said, error);
        assert_has(&said, "scenarios.toml:4:");
    }
    let late = format!("[[scenario]]\nname = 'x'\n{send}[[scenario.step]]\nwait = 1\n");
    project.write("scenarios.toml", late);
    assert_has(&project.run("test", 2).err, "no packet follows this step");
}

fn link_down_is_held_to_the_program() {
    let project = project();
    let settings = project.read("tpc.toml");
    for (command, error) in [
        ("register_write gat {port} 1", "there is no register `gat`"),
        ("register_write gate {prt} 1", "only `{port}` may stand in braces"),
        ("register_write gate {port} 1", "on `s1`, it is `register_write gate 2 1`"),
    ] {
        project.write("tpc.toml", format!("{settings}link_down = '{command}'\n"));
        assert_has(&project.run("test", 2).err, error);
    }
}

fn a_watched_port_is_left_out_of_what_is_written() {
    let project = project();
    project.run("compile", 0);
    let commands = project.read("build/s1-commands.txt");
    assert_has(&commands, "act_prof_add_member_to_group I.uplinks 1 0\n");
    assert!(!commands.contains("watch") && !commands.contains("\n\n"), "{commands}");
}
