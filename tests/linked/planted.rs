//! Faults in what the linkers and their templates write. Each must be caught, with a packet that the
//! simulator bears out.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use libtest_mimic::Trial;
use tpc::driver::build::{Builder, Deployment};
use tpc::driver::proof::{Answer, ProofOptions, Subject};
use tpc::driver::prove::linked::{self, LinkedReport};
use tpc::host::Disk;
use tpc::project::{Overrides, Program, Project, Settings};
use tpc::source::{Context, MemoryLoader, Reported};

use crate::support::generate::setting;
use crate::support::project::{self as support, repository};

// The claims, by position.
const VERDICTS: usize = 0;
const TRANSPARENCY: usize = 1;
const TELEMETRY: usize = 2;

/// A name, some generated text, what takes its place, and a claim that is then violated.
type Fault = (&'static str, &'static str, &'static str, usize);

#[rustfmt::skip]
const V1MODEL: &[Fault] = &[
    ("nothing_is_dropped", "tpc_dropped == 1", "tpc_dropped == 2", VERDICTS),
    ("a_test_is_inverted", "tpc_given_slice != tpc_meta", "tpc_given_slice == tpc_meta", VERDICTS),
    ("the_rollouts_are_mixed_up", "rollout == tpc_enforce) {", "rollout == tpc_off) {", VERDICTS),
    ("state_is_not_started", "tpc_slicing_first = tpc_given_slice", "tpc_slicing_first = 0", VERDICTS),
    ("state_is_not_passed_on", "tpc_drops_applies = tpc_meta.tpc_drops_applies", "tpc_drops_applies = 0", VERDICTS),
    ("when_is_ignored", "(tpc_meta.tpc_drops_applies == 1)", "true", VERDICTS),
    ("a_drop_is_not_seen", "tpc_meta.tpc_must_drop = 1;", "tpc_meta.tpc_must_drop = 0;", VERDICTS),
    ("a_report_names_another_statement", "tpc_pending.tpc_report_8 = 1", "tpc_pending.tpc_report_7 = 1", VERDICTS),
    ("no_report_is_sent", "clone_preserving_field_list(CloneType.E2E, 470,", "clone_preserving_field_list(CloneType.E2E, 471,", VERDICTS),
    ("a_threshold_is_off_by_one", "tpc_given_most < ", "tpc_given_most <= ", VERDICTS),
    ("a_sensor_is_not_written", "tpc_volume_bytes.write(0,", "tpc_volume_bytes.write(1,", VERDICTS),
    ("a_forged_frame_is_believed", "tpc_meta.tpc_arrival = tpc_forged;", "tpc_meta.tpc_arrival = tpc_not_judged;", VERDICTS),
    ("a_port_with_no_role_fails_open", "tpc_dropped = (bit<8>)tpc_closed", "tpc_dropped = 0", VERDICTS),
    ("a_controller_loses_its_mark", "tpc_stamp = tpc_exempt_stamp;", "tpc_stamp = tpc_own_stamp;", VERDICTS),
    ("the_ether_type_is_not_kept", "tpc_ether_type = tpc_hdr.tpc_user.ethernet.ether_type", "tpc_ether_type = 0x0800", TRANSPARENCY),
    ("the_type_of_ipv4_is_not_restored", "ether_type = tpc_ipv4_type;", "ether_type = 0x0801;", TRANSPARENCY),
    ("the_length_counts_telemetry", " tpc_length = tpc_length - 3;", "", TRANSPARENCY),
    ("an_exit_does_not_leave", "tpc_exited = 1; return;", "tpc_exited = 1;", TRANSPARENCY),
    ("a_report_displaces_a_clone", "tpc_meta.tpc_clone_is_deferred = 1;", "", TRANSPARENCY),
    ("the_programs_egress_is_skipped", "&& tpc_meta.tpc_must_drop == 0", "&& tpc_meta.tpc_must_drop == 1", TRANSPARENCY),
    ("an_exit_skips_the_checker", "tpc_exited = 1; return;", "tpc_exited = 1; exit;", VERDICTS),
    ("an_edge_port_is_taken_for_fabric", "tpc_leave(tpc_edge)", "tpc_leave(tpc_fabric)", TELEMETRY),
    ("a_cpu_port_is_taken_for_fabric", "tpc_leave(tpc_exempt)", "tpc_leave(tpc_fabric)", TELEMETRY),
];

#[rustfmt::skip]
const TOFINO: &[Fault] = &[
    ("nothing_is_dropped", "tpc_deparse.drop_ctl = 1;", "tpc_deparse.drop_ctl = 0;", VERDICTS),
    ("the_mirror_has_another_type", "tpc_deparse.mirror_type = 7;", "tpc_deparse.mirror_type = 6;", VERDICTS),
    ("a_forged_frame_is_believed", "tpc_faults.count(0);\n        tpc_divert_to_report();\n        exit;", "tpc_meta.tpc_bridge.tpc_arrival = 7;", VERDICTS),
    ("bypass_is_forgotten", "tpc_mark.tpc_bypasses_or_relays = 1", "tpc_mark.tpc_bypasses_or_relays = 0", TRANSPARENCY),
    ("the_length_counts_telemetry", "pkt_length + tpc_for_program", "pkt_length", TRANSPARENCY),
    ("the_property_sees_another_length", "pkt_length + tpc_for_property", "pkt_length", VERDICTS),
    ("the_bridge_leaves", "tpc_meta.tpc_bridge.setInvalid();", "", TELEMETRY),
    ("the_telemetry_is_not_stripped", "tpc_meta.tpc_out.tpc_telemetry.setInvalid();", "", TELEMETRY),
];

/// Its proof takes minutes, so it runs only with `TPC_LINKED=1`.
const SLOW: &str = "the_telemetry_is_not_stripped";

/// These need the sensor, with which an induction takes minutes. The others are also planted beside a loop.
const WITH_THE_SENSOR: [&str; 3] =
    ["a_threshold_is_off_by_one", "a_sensor_is_not_written", "a_report_names_another_statement"];

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (target, program, faults) in
        [("v1model", "switch.p4", V1MODEL), ("tofino", "tna-switch.p4", TOFINO)]
    {
        trials.push(Trial::test(
            format!("linked::planted::{target}::with_no_fault_all_holds"),
            move || {
                let report = prove(&folder(), program, None);
                assert!(
                    report.claims.iter().all(|it| it.answer == Answer::Holds),
                    "{}",
                    shown(&report)
                );
                Ok(())
            },
        ));
        trials.extend(faults.iter().map(|&(name, from, to, claim)| {
            let is_left_out = name == SLOW && setting("TPC_LINKED", 0) == 0;
            Trial::test(format!("linked::planted::{target}::{name}"), move || {
                let report = prove(&folder(), program, Some([from, to]));
                let claim = &report.claims[claim];
                assert!(claim.answer == Answer::Violated, "{}", shown(&report));
                assert!(claim.violations[0].frame.len() >= 2 * 14, "{}", shown(&report));
                Ok(())
            })
            .with_ignored_flag(is_left_out)
        }));
    }
    trials.push(Trial::test("linked::planted::beside_a_loop::with_no_fault_all_holds", || {
        let report = prove(looping().folder(), "switch.p4", None);
        assert!(report.claims.iter().all(|it| it.answer == Answer::Holds), "{}", shown(&report));
        Ok(())
    }));
    trials.extend(V1MODEL.iter().filter(|it| !WITH_THE_SENSOR.contains(&it.0)).map(
        |&(name, from, to, claim)| {
            Trial::test(format!("linked::planted::beside_a_loop::{name}"), move || {
                let report = prove(looping().folder(), "switch.p4", Some([from, to]));
                assert!(report.claims[claim].answer == Answer::Violated, "{}", shown(&report));
                Ok(())
            })
        },
    ));
    trials
}

fn folder() -> PathBuf {
    repository().join("tests/linked/project")
}

/// Some packets go round for ever, so only induction can make a claim hold.
fn looping() -> support::Project {
    let project = support::Project::empty();
    support::copy_tree(&folder(), project.folder());
    // It still reports packets that go on, but has no sensor.
    project.write("volume.tpc", "telemetry { if (packet_length > 1000) report(\"long\"); }");
    project.edit("values.toml", "most = 100000\n", "");
    project.write("s1.txt", project.read("s1.txt") + "table_add routes forward 8 => 3\n");
    project.write("s2.txt", project.read("s2.txt") + "table_add routes forward 8 => 1\n");
    project
}

fn shown(report: &LinkedReport) -> String {
    serde_json::to_string_pretty(report).unwrap()
}

fn prove(folder: &Path, program: &str, edit: Option<[&str; 2]>) -> LinkedReport {
    let disk = Disk::default();
    let flags = Overrides { p4: Some(folder.join(program)), ..Overrides::of(folder) };
    let prove = |cx: &mut Context| -> Result<_, Reported> {
        let settings = Settings::resolve(cx, &disk, flags)?;
        let project = Project::load(cx, &disk, settings)?;
        let subject = Subject::new(cx, &disk, project, &[], None)?;
        let mut deployment = Builder::new(&subject.project).usual(cx)?;
        edit.into_iter().try_for_each(|edit| plant(cx, &mut deployment, edit))?;
        Ok(linked::prove(cx, &subject, &deployment, &ProofOptions::default())?.0)
    };
    let cx = &mut Context::default();
    prove(cx).unwrap_or_else(|_| panic!("{}", cx.render()))
}

/// Edits every linked program, as a change to a template would.
fn plant(cx: &mut Context, deployment: &mut Deployment, edit: [&str; 2]) -> Result<(), Reported> {
    let mut edited: Vec<(Rc<Program>, Rc<Program>)> = Vec::new();
    for setup in deployment.setups.iter_mut().flatten() {
        let text = setup.program.linked_text.as_deref().unwrap();
        if let Some(known) = edited.iter().find(|it| Rc::ptr_eq(&it.0, &setup.program)) {
            setup.program = Rc::clone(&known.1);
        } else if text.contains(edit[0]) {
            let path = Path::new("planted.p4");
            let loader = MemoryLoader::default().with(path, text.replace(edit[0], edit[1]));
            let program = Rc::new(Program::load(cx, &loader, path, &Default::default())?);
            edited.push((std::mem::replace(&mut setup.program, Rc::clone(&program)), program));
        }
    }
    assert!(!edited.is_empty(), "the generated code no longer has `{}`", edit[0]);
    Ok(())
}
