//! What may be written at the cursor.

use std::collections::BTreeMap;

use lsp_types::{CompletionItem, CompletionItemKind as Icon};

use super::hover::{BUILTINS, FUNCTIONS};
use super::navigate::{as_name, imported, library_files};
use super::program;
use super::symbols::{Kind, Meaning, Symbols};
use super::workspace::{File, View};
use crate::lang::outline::Role;
use crate::p4::typed::{Program, RecordKind, Type};
use crate::source::one_line;

/// Those of the trace form, which is the one to write.
const WORDS: &str = "bit bool check const control def dict else false for if import in init not \
    prefix property reject report sensor set telemetry true when";

/// By label. The first meaning of a name hides the others, as it does in the language.
#[derive(Default)]
struct Choices(BTreeMap<String, CompletionItem>);

impl Choices {
    fn add(&mut self, label: &str, icon: Icon, detail: impl Into<String>) {
        let detail = Some(detail.into()).filter(|it| !it.is_empty());
        let item = CompletionItem {
            label: label.to_owned(),
            kind: Some(icon),
            detail,
            ..CompletionItem::default()
        };
        self.0.entry(label.to_owned()).or_insert(item);
    }

    fn declared(&mut self, symbols: &Symbols, at: usize, wanted: impl Fn(Kind) -> bool) {
        for declaration in symbols.visible(at).into_iter().map(|it| &symbols.declarations[it]) {
            let icon = match declaration.kind {
                Kind::Function | Kind::Property => Icon::FUNCTION,
                Kind::Constant => Icon::CONSTANT,
                _ => Icon::VARIABLE,
            };
            if wanted(declaration.kind) {
                self.add(
                    symbols.text(declaration.at),
                    icon,
                    one_line(symbols.quote(declaration).0),
                );
            }
        }
    }
}

pub fn at(view: &View, offset: usize) -> Vec<CompletionItem> {
    // A letter at the cursor makes a name of whatever is being typed there, even of nothing yet.
    let (before, after) = view.file.text.split_at(offset);
    let file = File { text: format!("{before}x{after}"), ..view.file.clone() };
    let (symbols, mut choices) = (Symbols::of(&file), Choices::default());
    let is_typed =
        |it: &crate::lang::outline::Piece| it.role == Role::Name && it.range.contains(&offset);
    let Some(at) = symbols.pieces.iter().position(is_typed) else { return Vec::new() };
    let (start, programs) =
        (symbols.path_start(at), view.programs().iter().map(|it| &it.parsed.program));
    let parent = symbols.spelling(start..at.saturating_sub(1));
    match symbols.meaning(at) {
        Some(Meaning::Field(_)) if start == at => {
            for program in programs {
                for (name, variable) in program::roots(program) {
                    choices.add(name, Icon::STRUCT, program.type_name(variable.ty));
                }
            }
        }
        Some(Meaning::Field(_)) => programs.for_each(|it| fields(it, &parent, &mut choices)),
        _ if start < at && symbols.lookup(&parent, at, false).is_some() => {
            choices.add("append", Icon::METHOD, "Adds an item at the back");
            choices.add("push", Icon::METHOD, "Adds an item at index 0");
        }
        _ if start < at => {
            let members =
                programs.flat_map(program::enums).filter(|it| it.0 == parent).flat_map(|it| it.1);
            members.for_each(|it| choices.add(it, Icon::ENUM_MEMBER, &parent));
        }
        _ if symbols.text(at.wrapping_sub(1)) == "@" => statics(view, &symbols, at, &mut choices),
        _ => names(view, &symbols, at, &mut choices),
    }
    choices.0.into_values().collect()
}

fn fields(program: &Program, parent: &str, choices: &mut Choices) {
    for record in program::types_at(program, parent).into_iter().filter_map(|it| program.record(it))
    {
        if record.kind != RecordKind::Struct {
            choices.add("isValid()", Icon::METHOD, "bool");
        }
        for field in &record.fields {
            let icon = match program[program.underlying(field.ty)] {
                Type::Record(_) | Type::Stack { .. } => Icon::STRUCT,
                Type::Bool | Type::Bits { .. } => Icon::FIELD,
                _ => continue,
            };
            choices.add(&field.name, icon, program.type_name(program.underlying(field.ty)));
        }
    }
}

fn statics(view: &View, symbols: &Symbols, at: usize, choices: &mut Choices) {
    choices.declared(symbols, at, |it| it == Kind::Static);
    for file in imported(view, &view.file) {
        choices.declared(&Symbols::of(&file), 0, |it| it == Kind::Static);
    }
    if let Some(project) = &view.around.project {
        let switches = project.topology.switches.iter().map(|it| Some(&it.name[..]));
        for member in [None].into_iter().chain(switches).flat_map(|it| project.values.written(it)) {
            choices.add(&member.key, Icon::VARIABLE, "in the values file");
        }
    }
    for used in (1..symbols.pieces.len()).filter(|&it| it != at && symbols.text(it - 1) == "@") {
        if let Some(Meaning::Static(name)) = symbols.meaning(used) {
            choices.add(&name, Icon::VARIABLE, "a static");
        }
    }
}

fn names(view: &View, symbols: &Symbols, at: usize, choices: &mut Choices) {
    if symbols.declarations.iter().any(|it| it.at == at) {
        return;
    }
    choices.declared(symbols, at, |_| true);
    for file in imported(view, &view.file).into_iter().chain(library_files()) {
        choices.declared(&Symbols::of(&file), 0, |_| true);
    }
    for (builtin, _) in BUILTINS {
        choices.add(builtin.name(), Icon::VALUE, builtin.ty().to_string());
    }
    FUNCTIONS.iter().for_each(|(name, usage)| choices.add(name, Icon::FUNCTION, *usage));
    let switches = view.topology().into_iter().flat_map(|it| &it.switches);
    for switch in
        switches.filter(|it| it.checked && !it.name.starts_with(|it: char| it.is_ascii_digit()))
    {
        choices.add(
            &as_name(switch),
            Icon::ENUM_MEMBER,
            format!("the switch with id {}", switch.id),
        );
    }
    for program in view.programs().iter().map(|it| &it.parsed.program) {
        program
            .constants
            .iter()
            .for_each(|it| choices.add(&it.name, Icon::CONSTANT, it.value.to_string()));
        program::enums(program).for_each(|(name, _)| choices.add(name, Icon::ENUM, ""));
    }
    WORDS.split(' ').for_each(|it| choices.add(it, Icon::KEYWORD, ""));
}
