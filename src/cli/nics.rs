//! Hosts' PNA NICs: their programs, read and linked, and run in the simulator.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::project::{Program, Setup, all};
use crate::arch::pna::Nic;
use crate::host::Disk;
use crate::network::entries;
use crate::network::topology::{self, Checker, CheckerHost, Topology};
use crate::p4;
use crate::sim::{self, Executable, HostFilter, Switch};
use crate::source::{Context, Diagnostic, MemoryLoader, Reported};
use crate::target::LinkedProgram;
use crate::target::hosts::HostCheck;
use crate::target::pna::{self, NicProgram};

/// By position among the topology's checkers. Absent for a host of another kind.
pub type Nics = Vec<Option<Setup>>;

/// What each NIC runs without the checker.
pub fn load(
    cx: &mut Context,
    disk: &Disk,
    options: &p4::Options,
    topology: &Topology,
) -> Result<Nics, Reported> {
    let mut loaded: HashMap<Option<&PathBuf>, Result<Rc<Program>, Reported>> = HashMap::new();
    all(topology.checkers.iter().map(|host| {
        if host.kind != Checker::Pna {
            return Ok(None);
        }
        let known = loaded.entry(host.program.as_ref().map(|it| &it.path));
        let program = known.or_insert_with(|| load_program(cx, disk, options, host)).clone()?;
        let cli_input = host.cli_input.clone();
        let described = topology::Switch { cli_input, ..topology::Switch::new(&host.name, 0) };
        let commands = entries::load(cx, disk, &described, &program.catalog)?;
        Ok(Some(Setup { program, commands }))
    }))
}

fn load_program(
    cx: &mut Context,
    disk: &Disk,
    options: &p4::Options,
    host: &CheckerHost,
) -> Result<Rc<Program>, Reported> {
    let Some(own) = &host.program else {
        let path = Path::new("nic.p4");
        let loader = MemoryLoader::default().with(path, pna::PLAIN_NIC);
        return Program::load(cx, &loader, path, &p4::Options::default()).map(Rc::new);
    };
    if !own.path.exists() {
        // Only to report its absence at the place that names it.
        cx.load(disk, &own.path, Some(own.span))?;
    }
    // A switch's macros must not make it load as a program for Tofino.
    let mut options = options.clone();
    options.defines.retain(|(name, _)| !name.starts_with("__TARGET_"));
    let program = Program::load(cx, disk, &own.path, &options)?;
    Nic::of(&program.parsed.program)
        .map_err(|error| cx.error(error.at(own.span, "a NIC's program")))?;
    Ok(Rc::new(program))
}

/// Links the checker into each NIC, and adds their programs and entries to `files`.
pub fn link(
    cx: &mut Context,
    (topology, check): (&Topology, &HostCheck),
    nics: &mut Nics,
    files: &mut Vec<LinkedProgram>,
    mut read_back: impl FnMut(&mut Context, LinkedProgram) -> Result<Rc<Program>, Reported>,
) -> Result<(), Reported> {
    let mut linked = HashMap::new();
    for (host, setup) in topology.checkers.iter().zip(nics) {
        let Some(setup) = setup else { continue };
        let (file_name, script) = pna::file_names(topology, host);
        if !linked.contains_key(&file_name) {
            let nic = NicProgram::link(check, &setup.program.parsed, host.program.is_some());
            let nic = nic.map_err(|error| cx.error(error))?;
            let file = || LinkedProgram { file_name: file_name.clone(), text: nic.text.clone() };
            files.push(file());
            let program = read_back(cx, file())?;
            linked.insert(file_name.clone(), (nic, program));
        }
        let (nic, program) = &linked[&file_name];
        setup.program = Rc::clone(program);
        setup.commands.extend(nic.commands(check, host.switch, sim::NIC_REPORT_PORT));
        if files.iter().all(|file| file.file_name != script) {
            files.extend(nic.files(check, host.switch, &script));
        }
    }
    Ok(())
}

/// The linked P4 itself, on a simulated NIC. Reports are shown to leave by the leaf's port.
pub fn filter(
    topology: &Topology,
    check: &HostCheck,
    host: &CheckerHost,
    setup: &Setup,
) -> Result<HostFilter, Diagnostic> {
    let mut nic = Switch::new(&Executable::compile(&setup.program.parsed.program)?);
    let refusal = |why| {
        Diagnostic::error(format!("the NIC of `{}` refuses one of its entries: {why}", host.name))
    };
    setup.commands.iter().try_for_each(|command| nic.apply(command)).map_err(refusal)?;
    let report_port = topology.switches[host.switch].report_port;
    Ok(sim::nic_filter(nic, report_port, NicProgram::report_bytes(check)))
}
