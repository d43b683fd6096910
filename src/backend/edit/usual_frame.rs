//! Where the tag goes in a program that does not always start its frames with a whole Ethernet header.
//!
//! A frame is usual if it leaves with Ethernet's addresses first, and with an EtherType that no parser
//! looks ahead for. The next switch then takes it straight to its Ethernet header, and does so too when
//! it sees the tag's EtherType there. All other frames get the prefix.

use super::{HeaderPath, emits, is_ethernet, leaves, loops_back, packet_call, statements, states};
use crate::arch::core_library::PacketMethod;
use crate::p4::typed::{
    BlockId, Callee, Expr, ExprKind, Keyset, Loc, Next, Node, Program, RecordKind, SelectCase,
    Stmt, StmtKind, Transition, Type, TypeId, VariableId, call_in,
};

const ETHERNET_BITS: u32 = 112;
const TYPE_BITS: u32 = 16;
/// How many of the headers after the addresses are tried for the EtherType.
const MAX_TYPED: usize = 4;

/// A value and a mask.
pub type TypePattern = (u16, u16);

/// The way that a parser takes with a usual frame, from its first byte.
pub struct UsualRoute<'a> {
    /// The EtherTypes that take another way.
    pub special_types: Vec<TypePattern>,
    /// The statements on the way, which do not read the packet.
    pub passed: Vec<&'a Stmt>,
    /// The extraction that it ends at, and its header. None if the parser accepts without one.
    pub extract: Option<(&'a Stmt, &'a Expr)>,
}

/// How a deparser starts a usual frame.
pub struct UsualStart<'a> {
    /// The addresses, with the EtherType unless it `is_split`.
    pub ethernet: HeaderPath,
    pub is_split: bool,
    pub emit: &'a Stmt,
    /// All that `emit` sends.
    pub emitted: HeaderPath,
    /// Each must be invalid.
    pub earlier: Vec<HeaderPath>,
    /// If it is split, the first of these that is valid starts with the EtherType.
    pub typed: Vec<HeaderPath>,
}

fn field_widths(program: &Program, ty: TypeId) -> Option<Vec<u32>> {
    let record = program.record(ty).filter(|it| it.kind == RecordKind::Header)?;
    let width = |ty| match program[program.underlying(ty)] {
        Type::Bits { width, .. } => width,
        _ => 0,
    };
    Some(record.fields.iter().map(|it| width(it.ty)).collect())
}

/// Whether `ty` is a header of two addresses and no more.
pub fn is_split_ethernet(program: &Program, ty: TypeId) -> bool {
    field_widths(program, ty).is_some_and(|it| it == [48, 48])
}

/// Whether it is that, or the same with the EtherType.
pub fn has_addresses(program: &Program, ty: TypeId) -> bool {
    is_split_ethernet(program, ty)
        || is_ethernet(program, ty)
            && field_widths(program, ty).is_some_and(|it| it == [48, 48, 16])
}

pub fn mentions(stmt: &Stmt, variable: VariableId) -> bool {
    let mut found = false;
    stmt.visit(&mut |node| {
        found |=
            matches!(node, Node::Expr(Expr { kind: ExprKind::Variable(id), .. }) if *id == variable)
    });
    found
}

/// Whether `stmt` can neither read the packet nor end the parse.
pub fn is_quiet(stmt: &Stmt) -> bool {
    let mut is_quiet = true;
    stmt.visit(&mut |node| {
        let Node::Expr(expr) = node else { return };
        is_quiet &= match &expr.kind {
            ExprKind::Call(call) => matches!(call.callee, Callee::Builtin { .. }),
            kind => !matches!(kind, ExprKind::Stack(..)),
        };
    });
    is_quiet
}

fn looks_at_ethernet(program: &Program, expr: &Expr) -> bool {
    call_in(expr).and_then(PacketMethod::of).is_some_and(|it| matches!(it, PacketMethod::Lookahead))
        && program.bit_width(expr.ty) == Some(ETHERNET_BITS)
}

/// Whether `key` is the EtherType, by a look ahead of its own or the one in `seen`.
fn is_ether_type(program: &Program, key: &Expr, seen: Option<VariableId>) -> bool {
    let whole = match &key.kind {
        ExprKind::Slice { value, low: 0, .. } => value,
        ExprKind::Field(whole, at)
            if program.record(whole.ty).is_some_and(|it| it.fields.len() == at + 1) =>
        {
            whole
        }
        _ => return false,
    };
    program.bit_width(key.ty) == Some(TYPE_BITS)
        && (matches!(whole.kind, ExprKind::Variable(id) if Some(id) == seen)
            || looks_at_ethernet(program, whole))
}

/// Adds the EtherTypes that do not take the default case, and gives that.
fn usual_case(cases: &[SelectCase], special_types: &mut Vec<TypePattern>) -> Option<Next> {
    let default = cases.iter().position(|it| matches!(it.keysets[..], [Keyset::Any]))?;
    for case in cases[..default].iter().filter(|it| it.next != cases[default].next) {
        let (value, mask) = match &case.keysets[..] {
            [Keyset::Value(value)] => (value.as_u64()?, u64::MAX),
            [Keyset::Mask { value, mask }] => (value.as_u64()?, mask.as_u64()?),
            _ => return None,
        };
        special_types.push(((value & mask) as u16, mask as u16));
    }
    Some(cases[default].next)
}

impl<'a> UsualRoute<'a> {
    /// From the start of `parser`, or from `after` a statement of it. Nothing if more than the
    /// EtherType chooses the way.
    pub fn find(program: &'a Program, parser: BlockId, after: Option<Loc>) -> Option<Self> {
        let states = states(program, parser);
        let is_after = |stmt: &&Stmt| Some(stmt.loc) == after;
        let mut at = match after {
            Some(_) => states.iter().position(|it| statements(it).iter().any(is_after))?,
            None => 0,
        };
        let mut route = UsualRoute { special_types: Vec::new(), passed: Vec::new(), extract: None };
        // Coming back would look for the tag again, further into the packet.
        while !loops_back(program, parser, at) {
            let (all, mut seen) = (statements(&states[at]), None);
            for &stmt in &all[all.iter().position(is_after).map_or(0, |it| it + 1)..] {
                match (&stmt.kind, packet_call(stmt, "extract")) {
                    _ if seen.is_some() => return None,
                    (_, Some(header)) => {
                        route.extract = Some((stmt, header));
                        return has_addresses(program, header.ty).then_some(route);
                    }
                    (StmtKind::Declare { variable, value: Some(value) }, _)
                        if looks_at_ethernet(program, value) =>
                    {
                        seen = Some(*variable)
                    }
                    _ if is_quiet(stmt) => route.passed.push(stmt),
                    _ => return None,
                }
            }
            let next = match &states[at].transition {
                Transition::Direct(next) => *next,
                Transition::Select { keys, cases, .. } => {
                    matches!(&keys[..], [key] if is_ether_type(program, key, seen)).then_some(())?;
                    usual_case(cases, &mut route.special_types)?
                }
            };
            match next {
                Next::State(next) => at = next,
                Next::Accept => return Some(route),
                Next::Reject => return None,
            }
        }
        None
    }
}

impl<'a> UsualStart<'a> {
    /// `is_ethernet` chooses among the headers that have addresses.
    pub fn find(
        program: &'a Program,
        deparser: BlockId,
        is_ethernet: impl Fn(&HeaderPath) -> bool,
    ) -> Option<Self> {
        let packet = program[deparser].parameters.first()?.variable;
        let emits = emits(program, deparser).into_iter().filter(|it| mentions(it.0, packet));
        let known = emits.map_while(|(stmt, whole)| Some((stmt, whole?)));
        let headers = known.flat_map(|(stmt, whole)| {
            leaves(program, &whole).into_iter().map(move |leaf| (leaf, stmt, whole.clone()))
        });
        let mut headers = headers.take_while(|it| field_widths(program, it.0.ty).is_some());
        let mut earlier = Vec::new();
        let (ethernet, emit, emitted) = loop {
            match headers.next()? {
                found if has_addresses(program, found.0.ty) && is_ethernet(&found.0) => {
                    break found;
                }
                (other, ..) => earlier.push(other),
            }
        };
        let is_split = is_split_ethernet(program, ethernet.ty);
        let has_type = |it: &HeaderPath| {
            field_widths(program, it.ty).is_some_and(|it| it.first() == Some(&TYPE_BITS))
        };
        let typed = headers.map(|it| it.0).take_while(|it| is_split && has_type(it));
        let typed = Vec::from_iter(typed.take(MAX_TYPED));
        (!is_split || !typed.is_empty()).then_some(UsualStart {
            ethernet,
            is_split,
            emit,
            emitted,
            earlier,
            typed,
        })
    }

    /// Each header that may hold the EtherType, in order, with that field as plain bits under `root`.
    pub fn type_fields(&self, program: &Program, root: &str) -> Vec<(String, String)> {
        let own = (!self.is_split).then_some((&self.ethernet, 2));
        let fields = own.into_iter().chain(self.typed.iter().map(|it| (it, 0)));
        Vec::from_iter(fields.map(|(header, at)| {
            let [_, bits, _] = header.field(program, root, at);
            (format!("{root}{}", header.path), bits)
        }))
    }
}
