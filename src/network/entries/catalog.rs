//! What the control plane can name in a program, and how wide its values are.

use indexmap::IndexMap;

use super::ActionCall;
use super::calculations::{CustomCrc, custom_crcs};
use crate::bits::natural;
use crate::network::document::Checked;
use crate::p4::typed::{self, Direction, ExprKind, Program, Type, TypeId};
use crate::source::{Diagnostic, Span};

/// Built once for each program, and shared by the switches that run it.
#[derive(Debug, Clone)]
pub struct Catalog {
    pub(super) tables: Names<Table>,
    /// The actions of the tables that share each action profile or selector.
    pub(super) profiles: Names<Names<Action>>,
    pub(super) registers: Names<Register>,
    /// The size of each meter. A direct one has none.
    pub(super) meters: Names<Option<u32>>,
    /// The same for counters.
    pub(super) counters: Names<Option<u32>>,
    /// The table of each direct meter and counter.
    pub(super) direct: IndexMap<String, String>,
    pub crcs: Vec<CustomCrc>,
    /// The width of each value set's members.
    pub(super) value_sets: Names<u32>,
}

#[derive(Debug, Clone)]
pub struct Table {
    pub keys: Vec<Key>,
    pub actions: Names<Action>,
    pub profile: Option<String>,
    /// The program's own default action, if its arguments are plain constants.
    pub default: Option<ActionCall>,
    pub default_is_const: bool,
    pub entries_are_const: bool,
    /// How many entries the program itself holds, which take the first handles.
    pub initial_entries: u32,
    pub size: u64,
}

#[derive(Debug, Clone)]
pub struct Key {
    pub field: Field,
    pub kind: MatchKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MatchKind {
    Exact,
    Prefix,
    Ternary,
    Optional,
    Range,
}

/// A key or an action's parameter.
#[derive(Debug, Clone)]
pub struct Field {
    pub name: String,
    pub width: u32,
    pub is_named_as_address: bool,
}

impl Field {
    fn new(name: String, width: u32) -> Field {
        let lower = name.to_lowercase();
        let hints = ["addr", "mac", "dst", "src", "_ip"];
        Field { name, width, is_named_as_address: hints.iter().any(|hint| lower.contains(hint)) }
    }
}

#[derive(Debug, Clone)]
pub struct Action {
    pub parameters: Vec<Field>,
}

#[derive(Debug, Clone, Copy)]
pub struct Register {
    pub width: u32,
    pub size: Option<u32>,
}

/// Objects of one kind, by their full names.
#[derive(Debug, Clone)]
pub struct Names<T> {
    kind: &'static str,
    items: IndexMap<String, T>,
}

impl<T> Names<T> {
    fn new(kind: &'static str) -> Self {
        Names { kind, items: IndexMap::new() }
    }

    fn add(&mut self, path: &str, item: T) -> &mut T {
        self.items.entry(path.to_owned()).or_insert(item)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.items.iter().map(|(path, item)| (path.as_str(), item))
    }

    pub fn get(&self, path: &str) -> Option<&T> {
        self.items.get(path)
    }

    /// The object whose full name is `name`, or the only one whose name ends in it.
    pub fn find(&self, name: &str, span: Span) -> Checked<(&str, &T)> {
        let (path, item) = self.resolve(name, span)?;
        // Entries are written for `simple_switch_CLI`, which has no quoting.
        if path.contains(|it: char| it.is_whitespace() || it.is_control()) || path.contains("=>") {
            return Err(Diagnostic::error(format!("the {} {path:?} is not one word", self.kind))
                .at(span, "no file of commands can hold an entry for it")
                .hint("change its `@name`"));
        }
        Ok((path, item))
    }

    fn resolve(&self, name: &str, span: Span) -> Checked<(&str, &T)> {
        if let Some((path, item)) = self.items.get_key_value(name) {
            return Ok((path, item));
        }
        let ends_in_name = |path: &str| path.strip_suffix(name).is_some_and(|it| it.ends_with('.'));
        let mut matches = self.items.iter().filter(|(path, _)| ends_in_name(path));
        match (matches.next(), matches.next()) {
            (Some((path, item)), None) => Ok((path, item)),
            (Some((first, _)), Some((second, _))) => {
                Err(Diagnostic::error(format!("`{name}` names more than one {}", self.kind))
                    .at(span, format!("it could be `{first}` or `{second}`")))
            }
            (None, _) => {
                let spellings = (self.items.keys())
                    .flat_map(|path| [path, path.rsplit('.').next().unwrap_or(path)]);
                Err(Diagnostic::error(format!("there is no {} `{name}`", self.kind))
                    .at(span, "")
                    .suggest(name, spellings))
            }
        }
    }
}

impl Table {
    pub fn needs_priority(&self) -> bool {
        self.keys.iter().any(|key| !matches!(key.kind, MatchKind::Exact | MatchKind::Prefix))
    }
}

impl Catalog {
    pub fn table(&self, path: &str) -> Option<&Table> {
        self.tables.get(path)
    }

    pub fn new(program: &Program) -> Catalog {
        let mut catalog = Catalog {
            tables: Names::new("table"),
            profiles: Names::new("action profile"),
            registers: Names::new("register"),
            meters: Names::new("meter"),
            counters: Names::new("counter"),
            direct: IndexMap::new(),
            crcs: custom_crcs(program),
            value_sets: Names::new("value set"),
        };
        // p4c drops what `main` never reaches.
        let reached = program.reached();
        for declared in reached.tables.iter().map(|&id| &program[id]) {
            for object in
                ["meters", "counters"].iter().filter_map(|it| declared.extern_property(it))
            {
                catalog.direct.insert(program[object].path.clone(), declared.path.clone());
            }
            let table = catalog.tables.add(&declared.path, table(program, declared));
            if let Some(profile) = &table.profile {
                let actions = catalog.profiles.add(profile, Names::new("action of this profile"));
                actions.items.extend(table.actions.items.clone());
            }
        }
        for object in reached.externs.iter().map(|&id| &program[id]) {
            let Type::Extern { name, arguments } = &program[object.ty] else { continue };
            let size = object.arguments.first().and_then(|size| match &size.kind {
                ExprKind::Constant(size) => u32::try_from(size).ok(),
                _ => None,
            });
            match (name.as_str(), arguments.first()) {
                ("register" | "Register", Some(&cell)) => {
                    catalog
                        .registers
                        .add(&object.path, Register { width: width(program, cell), size });
                }
                ("meter" | "direct_meter" | "Meter" | "DirectMeter", _) => {
                    catalog
                        .meters
                        .add(&object.path, size.filter(|_| name.eq_ignore_ascii_case("meter")));
                }
                ("counter" | "direct_counter", _) => {
                    catalog.counters.add(&object.path, size.filter(|_| name == "counter"));
                }
                _ => {}
            }
        }
        for set in &program.value_sets {
            catalog.value_sets.add(&set.path, width(program, set.element));
        }
        catalog
    }
}

fn table(program: &Program, table: &typed::Table) -> Table {
    /// What p4c gives BMv2 for a table with no `size`.
    const DEFAULT_SIZE: u64 = 1024;
    let keys = table.keys.iter().filter_map(|key| {
        let kind = match key.match_kind.as_str() {
            "selector" => return None,
            "lpm" => MatchKind::Prefix,
            "ternary" => MatchKind::Ternary,
            "optional" => MatchKind::Optional,
            "range" => MatchKind::Range,
            _ => MatchKind::Exact,
        };
        Some(Key { field: Field::new(key.name.clone(), width(program, key.value.ty)), kind })
    });
    let mut actions = Names::new("action of this table");
    for action in table.actions.iter().map(|listed| &program[listed.action]) {
        let parameters = (action.parameters.iter())
            .filter(|parameter| parameter.direction == Direction::None)
            .map(|parameter| {
                Field::new(
                    parameter.control_plane_name.clone(),
                    width(program, program[parameter.variable].ty),
                )
            });
        actions.add(&action.path, Action { parameters: parameters.collect() });
    }
    Table {
        keys: keys.collect(),
        actions,
        profile: table.extern_property("implementation").map(|id| program[id].path.clone()),
        default: default_call(program, table),
        default_is_const: table.default_is_const,
        entries_are_const: table.entries_are_const,
        initial_entries: table.entries.len() as u32,
        size: table.size.unwrap_or(DEFAULT_SIZE),
    }
}

fn default_call(program: &Program, table: &typed::Table) -> Option<ActionCall> {
    let (call, routine) = (&table.default_action, &program[table.default_action.action]);
    let data = call.arguments.iter().skip(routine.parameters.len() - routine.data().len());
    let arguments = data.map(|argument| match &argument.kind {
        ExprKind::Constant(value) => Some(natural(value, width(program, argument.ty) as usize)),
        _ => None,
    });
    Some(ActionCall { action: routine.path.clone(), arguments: arguments.collect::<Option<_>>()? })
}

fn width(program: &Program, ty: TypeId) -> u32 {
    let total = |parts: &mut dyn Iterator<Item = TypeId>| {
        parts.map(|part| width(program, part)).fold(0, u32::saturating_add)
    };
    match &program[ty] {
        Type::Bool => 1,
        Type::Bits { width, .. } | Type::Varbit { max_width: width } => *width,
        Type::Named { underlying, .. } | Type::Enum { underlying: Some(underlying), .. } => {
            width(program, *underlying)
        }
        Type::Record(record) => total(&mut record.fields.iter().map(|field| field.ty)),
        Type::Tuple(items) => total(&mut items.iter().copied()),
        // Errors and plain enums.
        _ => 32,
    }
}
