//! Holds the symbolic executor to what the simulator sends.

use std::ops::ControlFlow;

use libtest_mimic::Failed;
use tpc::verify::execute::Merge;
use tpc::verify::logic::{Bit, Position, Solver, Watch, Word};
use tpc::verify::snapshot::Snapshot;
use tpc::verify::switch::{Fate, Options, Switch, SwitchModel, Wiring};
use tpc::verify::walk::Net;
use tpc::verify::{SymbolicInputs, UnknownKind};

use super::programs::Loaded;
use super::simple_switch::Frame;

pub const CPU_PORT: u16 = 9;

/// Runs all the frames at once, as one symbolic packet. Returns how many were compared.
pub fn compare(
    loaded: &mut Loaded,
    commands: &str,
    frames: &[Frame],
    (merge, solver): (Merge, Solver),
) -> Result<usize, Failed> {
    let (entries, program) = (loaded.commands(commands)?, &loaded.program);
    let executable = tpc::sim::Executable::compile(program).map_err(|it| loaded.failure(&it))?;
    let (model, snapshot) = (
        SwitchModel::new(program).map_err(|it| loaded.failure(&it))?,
        Snapshot::new(program, &entries),
    );
    let symbolic = &SymbolicInputs::new(solver, &Watch::default());
    let (logic, port) = (&symbolic.logic, symbolic.logic.input("port".into(), 9, Position::Sender));
    let is_frame = |(number, frame): &Frame| {
        let wire: Word = frame
            .iter()
            .flat_map(|it| (0..8).map(move |at| Bit::from(it << at & 0x80 != 0)))
            .collect();
        let bytes = logic.all(
            symbolic.wire(0..frame.len()).into_iter().zip(wire).map(|(a, b)| !logic.xor(a, b)),
        );
        logic.all([logic.is(&port, *number), logic.is(&symbolic.length, frame.len() as u64), bytes])
    };
    let arrival =
        Net::first_arrival(symbolic, logic.any(frames.iter().map(is_frame)), port.clone());
    let switch = Switch::new(
        symbolic,
        (&model, &snapshot),
        Wiring { cpu_port: Some(CPU_PORT), is_linked: &|_| false },
        Options { merge, notes_details: true, max_returns: 3 },
    );
    let mut departures = Vec::new();
    let _ = switch.receive(&arrival, &mut |departure| {
        departures.push(departure);
        ControlFlow::Continue(())
    });
    let (cuts, mut compared) = (switch.take_cuts(), 0);
    for (number, frame) in frames {
        let solution = symbolic.given(frame, &[(&port, usize::from(*number))]);
        if cuts.iter().any(|cut| solution.holds(logic, cut.when)) {
            continue;
        }
        let mut simulated = tpc::sim::Switch::new(&executable);
        simulated.set_cpu_port(CPU_PORT);
        entries.iter().try_for_each(|command| simulated.apply(command))?;
        let mut expected = simulated.process(*number, frame).frames;
        let (mut found, mut used, mut is_whole) = (Vec::new(), Vec::new(), true);
        let mut heads = Vec::new();
        let taken: Vec<_> =
            departures.iter().filter(|it| solution.holds(logic, it.path.when)).collect();
        assert!(!taken.is_empty(), "{} is lost", hex::encode(frame));
        for departure in &taken {
            used.push(departure.path.when);
            if let Fate::Sent { port, frame, is_truncated } = &departure.fate {
                is_whole &= frame.is_some() && !solution.holds(logic, *is_truncated);
                used.extend(port);
                let bytes = frame.as_ref().map(|it| it.bytes(symbolic, &solution));
                found.push((solution.count(logic, port) as u16, bytes.unwrap_or_default()));
                heads
                    .push((found[found.len() - 1].clone(), frame.clone().unwrap_or_default().head));
            }
        }
        for frames in [&mut expected, &mut found] {
            frames.iter_mut().filter(|_| !is_whole).for_each(|(_, bytes)| bytes.clear());
            frames.sort();
        }
        // A fresh switch's random numbers, its queues and its sums of payloads are not known.
        let is_open = |bit: &Bit| {
            symbolic.unknowns_in(*bit).iter().any(|(it, _)| {
                it.name == "random"
                    || it.name.contains("payload")
                    || it.kind == UnknownKind::State && taken.len() > 1
            })
        };
        let agrees = |(ours, theirs): (&Frame, &Frame)| {
            let head = heads.iter().find(|it| it.0 == *ours).map_or(&[][..], |it| &it.1);
            let is_excused =
                |at: usize| head.chunks(8).nth(at).is_some_and(|byte| byte.iter().any(is_open));
            (ours.0, ours.1.len()) == (theirs.0, theirs.1.len())
                && (0..ours.1.len()).all(|at| ours.1[at] == theirs.1[at] || is_excused(at))
        };
        if found.len() == expected.len() && found.iter().zip(&expected).all(agrees) {
            compared += 1;
        } else if !used.iter().any(is_open) {
            let show = |frames: &[Frame]| {
                Vec::from_iter(frames.iter().map(|it| (it.0, hex::encode(&it.1))))
            };
            let sent = hex::encode(frame);
            return Err(format!(
                "sent {number} {sent}\nsimulated {:?}\nsymbolic  {:?}",
                show(&expected),
                show(&found)
            )
            .into());
        }
    }
    Ok(compared)
}
