//! The insides of parsers and controls.

use rustc_hash::FxHashMap;

use super::instances::Origin;
use super::scope::Place;
use super::statements::NOTHING;
use super::{CALL_LEVELS, Checker, Cost, Interface, Result};
use crate::p4::limits;
use crate::p4::syntax::tree::{self, BlockKind, Body, Name};
use crate::p4::typed::{
    Block, BlockBody, BlockId, Next, ParameterList, SelectCase, State, Stmt, Transition,
};

type StateNames<'a> = FxHashMap<&'a str, Next>;

impl<'a> Checker<'a> {
    /// Checks one instance, in a scope that holds its type arguments and constructor arguments.
    pub(super) fn block(&mut self, written: &'a tree::Block, origin: Origin) -> Result<BlockId> {
        let signature = &written.signature;
        let id = BlockId(self.out.blocks.len() as u32);
        self.within_budget(limits::INSTANCES, self.out.blocks.len() + 1, origin.loc)?;
        self.charge(origin.path.len() / 32, origin.loc)?;
        self.frame.place = match written.kind {
            BlockKind::Parser => Place::Parser,
            _ => Place::Control,
        };
        (self.frame.owner, self.frame.path) = (Some(id), origin.path.clone());
        let formals = self.run_time_formals(&signature.parameters)?;
        let block = Block {
            name: self.text(signature.name).into(),
            path: origin.path,
            parameters: self.parameters(&formals)?,
            parameter_list: ParameterList { loc: signature.list },
            passed_as: Vec::new(),
            locals: Vec::new(),
            body: BlockBody::Control(Stmt { kind: NOTHING, loc: written.loc }),
            constructor: origin.constructor,
            loc: written.loc,
        };
        // What the block declares names it as its owner, so it takes its id before them.
        self.out.blocks.push((block, Interface { signature, formals, cost: Cost::default() }));
        let (inside, cost) = self.measured(|this| {
            this.deeper(CALL_LEVELS, origin.loc, |this| this.scoped(|this| this.inside(written)))
        });
        let (block, interface) = &mut self.out.blocks[id.0 as usize];
        interface.cost = cost;
        (block.locals, block.body) = inside?;
        Ok(id)
    }

    fn inside(&mut self, written: &'a tree::Block) -> Result<(Vec<Stmt>, BlockBody)> {
        let locals = written.locals.iter().filter_map(|local| self.declaration(local)).collect();
        let name = written.signature.name;
        let body = match &written.body {
            Some(Body::Apply(body)) => BlockBody::Control(self.statement(body)),
            Some(Body::States(states)) => BlockBody::Parser(self.states(states, name)?),
            None => return self.fail(name.loc(), "this type has no body to instantiate", ""),
        };
        Ok((locals, body))
    }

    fn states(&mut self, written: &'a [tree::State], parser: Name) -> Result<Vec<State>> {
        let mut states: Vec<_> = written.iter().collect();
        states.sort_by_key(|state| self.text(state.name) != "start");
        let mut names = StateNames::from_iter([("accept", Next::Accept), ("reject", Next::Reject)]);
        for (position, state) in states.iter().enumerate() {
            if names.insert(self.text(state.name), Next::State(position)).is_some() {
                self.duplicate(state.name);
            }
        }
        if !names.contains_key("start") {
            return self.fail(parser.loc(), "the parser has no `start` state", "");
        }
        let state = |state: &'a tree::State| {
            self.scoped(|this| {
                let body = this.statements(&state.body);
                let transition = this.transition(state, &names);
                let transition = transition.unwrap_or(Transition::Direct(Next::Reject));
                State { name: this.text(state.name).into(), body, transition, loc: state.loc }
            })
        };
        Ok(states.into_iter().map(state).collect())
    }

    fn transition(&mut self, state: &'a tree::State, names: &StateNames) -> Result<Transition> {
        self.charge(1, state.loc)?;
        match &state.transition {
            None => Ok(Transition::Direct(Next::Reject)),
            Some(tree::Transition::Direct(name)) => self.next(*name, names).map(Transition::Direct),
            Some(tree::Transition::Select { keys, cases, loc }) => {
                let keys = self.select_keys(keys)?;
                let types: Vec<Vec<_>> =
                    keys.iter().map(|group| group.iter().map(|key| key.ty).collect()).collect();
                let cases = self.each(cases, |this, case| {
                    let keysets = this.keysets(&case.keysets, &types);
                    let next = this.next(case.next, names)?;
                    Ok(SelectCase { keysets: keysets?, next, loc: case.loc })
                })?;
                Ok(Transition::Select { keys: keys.concat(), cases, loc: *loc })
            }
        }
    }

    fn next(&mut self, name: Name, names: &StateNames) -> Result<Next> {
        let text = self.text(name);
        if let Some(&next) = names.get(text) {
            return Ok(next);
        }
        self.charge(names.len(), name.loc())?;
        let error = self.diagnostic(name.loc(), format!("unknown state `{text}`"), "not declared");
        Err(self.report(error.suggest(text, names.keys())))
    }
}
