//! Running p4c on every program of an upgrade, before any switch is touched.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;

use crate::bits::Crc;
use crate::driver::build::Deployment;
use crate::host::bmv2::{Bmv2, engine};
use crate::host::control::swap::Next;
use crate::host::failure;
use crate::network::entries::Command;
use crate::operate::State;
use crate::project::{Program, Project};
use crate::source::{Context, Reported};

/// What p4c has made of one program.
pub struct Binary {
    pub path: PathBuf,
    json: Vec<u8>,
    p4info: Option<Vec<u8>>,
}

pub struct Compiler {
    bmv2: Bmv2,
    known: HashMap<(*const Program, bool), Rc<Binary>>,
}

/// What one switch runs and holds after a swap.
pub struct Load {
    pub binary: Rc<Binary>,
    checker: State,
    crcs: Vec<(String, Crc)>,
}

impl Compiler {
    pub fn new(bmv2: Bmv2) -> Compiler {
        Compiler { bmv2, known: HashMap::new() }
    }

    pub fn load(
        &mut self,
        cx: &mut Context,
        project: &Project,
        deployment: &Deployment,
        position: usize,
        with_p4info: bool,
    ) -> Result<Option<Load>, Reported> {
        let Some(setup) = &deployment.setups[position] else { return Ok(None) };
        let (program, key) = (&setup.program, (Rc::as_ptr(&setup.program), with_p4info));
        if !self.known.contains_key(&key) {
            let p4info =
                with_p4info.then(|| engine::binary_p4info(cx, &self.bmv2, program)).transpose()?;
            let path = engine::compile(cx, &self.bmv2, program)?.json;
            let read =
                |path: &PathBuf| fs::read(path).map_err(|cause| failure("read", path, cause));
            let (json, p4info) =
                (cx.check(read(&path))?, cx.check(p4info.as_ref().map(read).transpose())?);
            self.known.insert(key, Rc::new(Binary { path, json, p4info }));
        }
        let crcs = setup.commands.iter().filter_map(|command| {
            let Command::SetCrc { id, crc } = command else { return None };
            Some((program.catalog.crcs.iter().find(|it| it.id == *id)?.name.clone(), *crc))
        });
        let (binary, checker) =
            (Rc::clone(&self.known[&key]), deployment.checker_state(project, position));
        Ok(Some(Load { binary, checker, crcs: crcs.collect() }))
    }
}

impl Load {
    pub fn next<'a>(&'a self, deployment: &'a Deployment, may_reset: bool) -> Next<'a> {
        let Load { binary, checker, crcs } = self;
        let (json, p4info) = (&binary.json[..], binary.p4info.as_deref());
        Next { json, p4info, build: deployment.stored.as_deref(), checker, crcs, may_reset }
    }
}
