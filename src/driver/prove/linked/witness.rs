//! Running a difference's packet through both networks in the simulator.

use num_bigint::BigUint;
use toml::Value;

use super::account::Run;
use crate::driver::build::{Builder, Deployment};
use crate::driver::proof::{Sent, Subject, link_names, why_unconfirmed};
use crate::driver::prove::report::Counterexample;
use crate::driver::prove::witness::Case;
use crate::driver::run::watch_from;
use crate::network::entries::Command;
use crate::packet::pcap::capture_of;
use crate::source::{Context, Reported};
use crate::verify::linked::{Build, Comparison, Difference, Promise};
use crate::verify::walk::{Net, Sender};
use crate::verify::{SymbolicInputs, Witness};

/// A packet that has a difference.
pub struct Found<'a> {
    pub symbolic: &'a SymbolicInputs,
    pub sender: &'a Sender,
    pub comparison: &'a Comparison,
    pub difference: &'a Difference,
    pub witness: &'a Witness,
}

pub struct Replayer<'a> {
    pub subject: &'a Subject,
    pub build: &'a Build<'a>,
    net: &'a Net<'a>,
    builder: Builder<'a>,
    plain: Deployment,
    pub linked: Deployment,
    pub files: Vec<(String, Vec<u8>)>,
}

/// What a sensor's cell holds before the packet.
struct Preset {
    switch: usize,
    register: String,
    index: u32,
    value: BigUint,
}

impl<'a> Replayer<'a> {
    pub fn new(
        cx: &mut Context,
        subject: &'a Subject,
        linked: &Deployment,
        build: &'a Build<'a>,
        net: &'a Net<'a>,
    ) -> Result<Self, Reported> {
        let (builder, mut linked) = (Builder::new(&subject.project), linked.clone());
        // The proof runs no NIC's own program, in either network.
        linked.nics.fill(None);
        Ok(Replayer {
            subject,
            build,
            net,
            plain: builder.unlinked(cx)?,
            builder,
            linked,
            files: Vec::new(),
        })
    }

    /// Also says whether the simulator bears it out. If so, its files are added, named after `stem`.
    pub fn replay(
        &mut self,
        cx: &mut Context,
        found: &Found,
        stem: &str,
    ) -> Result<(Counterexample, bool), Reported> {
        let (Found { symbolic, witness, .. }, project) = (found, &self.subject.project);
        let choice = witness.solution.count(&symbolic.logic, &found.sender.choice);
        let last = Sent::new(found.sender, choice, witness.packet.clone());
        let case =
            Case { down: self.net.failures.ends(&witness.failed), earlier: Vec::new(), last };
        let route = found.comparison.walk.route(symbolic, &witness.solution);
        let mut shown = Counterexample::new(cx, project, None, &case, &route);

        let presets = self.presets(found);
        let plain = self.run(cx, self.plain.clone(), &case, &[])?;
        let linked = self.run(cx, self.linked.clone(), &case, &presets)?;
        let (mut told, is_seen) = self.examine(cx, found, &case, &plain, &linked);
        let sensors = || self.build.checker.sensors.iter().flat_map(|it| it.values());
        let needs_state = witness.state.iter().any(|it| !sensors().any(|own| own.name == it.0));
        if !is_seen || needs_state || self.meets_own_writes(found, route) {
            shown.reason = Some(format!("perhaps {told}; {}", why_unconfirmed(witness)));
            return Ok((shown, false));
        }
        for Preset { switch, register, index, value } in &presets {
            told += &format!(
                "; {register}[{index}] on {} starts as {value}",
                project.topology.switches[*switch].name
            );
        }
        shown.reason = Some(told);
        let mut add = |extension: &str, bytes| {
            let file = format!("{stem}.witness.{extension}");
            self.files.push((file.clone(), bytes));
            Some(project.settings.output_folder().join(file).display().to_string())
        };
        shown.pcap = add("pcap", cx.check(capture_of(&witness.packet))?);
        if case.last.link.is_none() {
            shown.scenario =
                add("toml", scenario(self.subject, stem, &case, &presets).into_bytes());
        }
        Ok((shown, true))
    }

    /// The proof gave each visit and each copy readings of their own, which one run cannot. So the
    /// properties' verdicts on such a packet may be other than it took them to be.
    fn meets_own_writes(&self, found: &Found, mut route: Vec<usize>) -> bool {
        let (logic, solution) = (&found.symbolic.logic, &found.witness.solution);
        let mut sensors = route.iter().flat_map(|&at| self.build.checker.sensors[at].values());
        let matters = sensors.any(|it| {
            found.difference.promise == Promise::Verdicts
                || self.build.checker.properties[it.property].drops
        });
        let copies =
            found.comparison.walk.endings.iter().filter(|it| solution.holds(logic, it.when));
        route.sort_unstable();
        matters && (copies.count() > 1 || route.windows(2).any(|it| it[0] == it[1]))
    }

    /// The cells of sensors that the witness needs to be other than zero.
    fn presets(&self, found: &Found) -> Vec<Preset> {
        let (logic, solution, mut presets) =
            (&found.symbolic.logic, &found.witness.solution, Vec::new());
        let unknowns = found.symbolic.unknowns_in(found.difference.when);
        for &(switch, epoch, when) in &found.comparison.moments {
            for (register, sensor) in
                self.build.checker.sensors[switch].iter().filter(|_| solution.holds(logic, when))
            {
                for (unknown, word) in
                    unknowns.iter().filter(|it| it.0.name == sensor.name && it.0.epoch == epoch)
                {
                    let (index, value) = (
                        solution.count(logic, &unknown.argument) as u32,
                        solution.value(logic, word),
                    );
                    let preset = Preset { switch, register: register.clone(), index, value };
                    let is_new = !presets.iter().any(|it: &Preset| {
                        (it.switch, &it.register, it.index) == (switch, register, index)
                    });
                    presets.extend((is_new && preset.value != BigUint::ZERO).then_some(preset));
                }
            }
        }
        presets
    }

    fn run(
        &mut self,
        cx: &mut Context,
        deployment: Deployment,
        case: &Case,
        presets: &[Preset],
    ) -> Result<Run, Reported> {
        let deployment = deployment.with_failures(cx, &self.subject.project, &case.down)?;
        let mut network = self.builder.simulate(cx, &deployment)?;
        for Preset { switch, register, index, value } in presets {
            let write = Command::RegisterWrite {
                register: register.clone(),
                index: *index,
                value: value.clone(),
            };
            // A cell that does not exist is not read either.
            network.switch_mut(*switch).into_iter().for_each(|it| _ = it.apply(&write));
        }
        let (from, frame) = (case.last.entrance(), &case.last.frame);
        let emissions = watch_from(&mut Context::default(), &mut network, from, frame, |_| {});
        Ok(Run { network, emissions })
    }
}

/// It expects nothing, and is for `tpc sim --trace=all`.
fn scenario(subject: &Subject, name: &str, case: &Case, presets: &[Preset]) -> String {
    let topology = &subject.project.topology;
    let mut text = format!(
        "# Found by `tpc verify --linked`.\n\n[[scenario]]\nname = {}\n",
        Value::from(name)
    );
    for ends in link_names(topology, &case.down) {
        text += &format!("\n[[scenario.step]]\nlink_down = {}\n", Value::from(ends.to_vec()));
    }
    for Preset { switch, register, index, value } in presets {
        let (switch, command) = (
            &topology.switches[*switch].name[..],
            format!("register_write {register} {index} {value}"),
        );
        text += &format!(
            "\n[[scenario.step]]\nentries.{} = {}\n",
            Value::from(switch),
            Value::from(command)
        );
    }
    let from = Value::from(case.last.sender(topology));
    text + &format!(
        "\n[[scenario.send]]\nfrom = {from}\nframe = \"{}\"\n",
        hex::encode(&case.last.frame)
    )
}
