//! p4c's packet tests (`.stf` files): entries to load, frames to send, and frames to expect.

mod parse;
mod resolve;

use std::collections::{BTreeMap, BTreeSet};

use self::parse::{Expectation, Statement};
pub use self::parse::{Script, parse};
use super::{Executable, Switch};
use crate::network::entries::Command;
use crate::network::topology::Port;
use crate::p4::typed::Program;
use crate::source::{Diagnostic, Span};

pub struct Run {
    /// All that the switch sent, in order.
    pub frames: Vec<(Port, Vec<u8>)>,
    /// The expectations that were not met.
    pub failures: Vec<Diagnostic>,
}

/// A frame that the switch sent, and the statement that caused it.
type Sent<'a> = (&'a [u8], Span);

/// Runs a script on one switch, after loading `setup`. The error is for a script or a command that
/// does not fit the program.
pub fn run(program: &Program, script: &Script, setup: &[Command]) -> Result<Run, Diagnostic> {
    let mut switch = Switch::new(&Executable::compile(program)?);
    setup.iter().try_for_each(|command| switch.apply(command)).map_err(Diagnostic::error)?;
    let mut run = Run { frames: Vec::new(), failures: Vec::new() };
    let mut causes = Vec::new();
    // As in p4c's runner, a port that the script never names is not connected.
    let mut connected = BTreeSet::new();
    let mut expected: BTreeMap<Port, Vec<(&Expectation, Span)>> = BTreeMap::new();
    for &(ref statement, span) in &script.statements {
        match statement {
            Statement::Packet(port, frame) => {
                connected.insert(*port);
                let outcome = switch.process(*port, frame);
                if let Some(fault) = outcome.drops.iter().find(|reason| reason.is_fault()) {
                    let failure = Diagnostic::error(fault.to_string()).at(span, "for this packet");
                    run.failures
                        .push(fault.span().into_iter().fold(failure, |it, at| it.at(at, "here")));
                }
                run.frames.extend(outcome.frames);
                causes.resize(run.frames.len(), span);
            }
            Statement::Expect(port, expectation) => {
                connected.insert(*port);
                expected.entry(*port).or_default().push((expectation, span));
            }
            Statement::Control(control) => {
                let done = resolve::commands(program, control).and_then(|commands| {
                    commands.iter().try_for_each(|it| switch.apply(it)).map_err(Diagnostic::error)
                });
                done.map_err(|error| error.at(span, ""))?;
            }
        }
    }
    for port in connected {
        let on_port = run.frames.iter().zip(&causes).filter(|((at, _), _)| *at == port);
        let sent: Vec<Sent> = on_port.map(|((_, frame), &cause)| (&frame[..], cause)).collect();
        judge(port, expected.get(&port).map_or(&[], Vec::as_slice), &sent, &mut run.failures);
    }
    Ok(run)
}

fn judge(
    port: Port,
    expected: &[(&Expectation, Span)],
    sent: &[Sent],
    failures: &mut Vec<Diagnostic>,
) {
    if expected.iter().any(|(expectation, _)| expectation.is_anything()) {
        return;
    }
    let received = |frame| format!("received {}", hex::encode(frame));
    for (position, &(expectation, span)) in expected.iter().enumerate() {
        match sent.get(position) {
            None => failures.push(
                Diagnostic::error(format!("a packet is missing on port {port}"))
                    .at(span, "expected here"),
            ),
            Some(&(frame, cause)) => failures.extend(expectation.mismatch(frame).map(|how| {
                Diagnostic::error(format!("the wrong packet left port {port}"))
                    .at(span, how)
                    .at(cause, "caused by this")
                    .note(received(frame))
            })),
        }
    }
    for &(frame, cause) in sent.iter().skip(expected.len()) {
        let failure = Diagnostic::error(format!("an unexpected packet left port {port}"));
        failures.push(failure.at(cause, "caused by this").note(received(frame)));
    }
}

impl Expectation {
    fn is_anything(&self) -> bool {
        self.digits.is_empty() && !self.is_whole
    }

    fn mismatch(&self, frame: &[u8]) -> Option<String> {
        let digits = frame.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
        let differs = |(wanted, digit): (&Option<u8>, u8)| wanted.is_some_and(|it| it != digit);
        if let Some(position) = self.digits.iter().zip(digits).position(differs) {
            return Some(format!("byte {} differs", position / 2));
        }
        let (length, wanted) = (2 * frame.len(), self.digits.len());
        (length < wanted || self.is_whole && length > wanted).then(|| {
            format!("{} bytes here, but the packet has {}", wanted.div_ceil(2), frame.len())
        })
    }
}
