//! What a name is: its type, its meaning, and the bits of it that travel.

use std::collections::BTreeMap;

use lsp_types::{Hover, HoverContents, MarkupContent, MarkupKind};

use super::navigate::{Origin, imported, library_files, origin, switch_named};
use super::symbols::{Kind, Meaning, Symbols};
use super::workspace::View;
use super::{program, text};
use crate::backend::ProgramFields;
use crate::monitor::{Builtin, Constant, FieldTypes, Monitor};
use crate::network::topology::Topology;
use crate::network::values::Values;
use crate::place::{self, MaxHops, Mode, Problem};
use crate::source::{Context, counted};

pub const BUILTINS: [(Builtin, &str); 11] = [
    (Builtin::SwitchId, "This switch's id."),
    (Builtin::Path, "The ids so far, oldest first, this one included."),
    (Builtin::PathLength, "The switches so far: 1 on the first."),
    (Builtin::FirstHop, "The packet enters the network here."),
    (Builtin::LastHop, "The packet leaves the network here."),
    (Builtin::IngressPort, "The port that the packet arrived on."),
    (Builtin::EgressPort, "The port that the packet leaves by."),
    (Builtin::PacketLength, "The packet's bytes on arrival, without telemetry."),
    (Builtin::QueueLength, "The depth of the packet's queue."),
    (Builtin::HopLatency, "The packet's time in this switch, in nanoseconds."),
    (Builtin::ToBeDropped, "The forwarding program drops the packet here."),
];

pub const FUNCTIONS: [(&str, &str); 10] = [
    ("abs", "abs(a - b)"),
    ("all", "all(x in xs: condition)"),
    ("any", "any(x in xs: condition)"),
    ("count", "count(x in xs: condition)"),
    ("distinct", "distinct(xs)"),
    ("hash", "hash(a, b, ...)"),
    ("length", "length(xs)"),
    ("max", "max(xs), max(a, b, ...)"),
    ("min", "min(xs), min(a, b, ...)"),
    ("sum", "sum(xs)"),
];

/// The declaration, and sentences about it.
type Description = (String, Vec<String>);

pub fn at(view: &View, offset: usize) -> Option<Hover> {
    let symbols = Symbols::of(&view.file);
    let at = symbols.name_at(offset)?;
    let mut cx = view.context();
    let monitors = view.compile(&mut cx, view.workspace).unwrap_or_default();
    let mut hovered = Hovered { view, cx, monitors: &monitors };
    let outside = Vec::from_iter(imported(view, &view.file).into_iter().chain(library_files()));
    let (code, sentences) = match (origin(&symbols, at, &outside), symbols.meaning(at)) {
        (Some(origin), _) => hovered.declaration(&origin, symbols.pieces[at].range.start),
        (_, Some(Meaning::Static(name))) => hovered.undeclared_static(&name),
        (_, Some(Meaning::Field(path))) => {
            hovered.builtin(&path).or_else(|| hovered.field(&path))?
        }
        (_, Some(Meaning::Free(name))) => {
            hovered.builtin(&name).or_else(|| hovered.outside(&name))?
        }
        _ if matches!(symbols.text(at), "init" | "telemetry" | "check" | "checker") => {
            (symbols.text(at).to_owned(), hovered.telemetry(None, |_| true))
        }
        _ => return None,
    };
    let sentences = sentences.iter().filter(|it| !it.is_empty()).map(|it| format!("\n\n{it}"));
    let value = format!("```tpc\n{code}\n```{}", String::from_iter(sentences));
    let contents = HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value });
    Some(Hover { contents, range: Some(text::range(&view.file.text, &symbols.pieces[at].range)) })
}

struct Hovered<'a> {
    view: &'a View<'a>,
    cx: Context,
    /// Empty while the document has errors.
    monitors: &'a [Monitor],
}

impl Hovered<'_> {
    /// `offset` is where the document names it.
    fn declaration(&mut self, origin: &Origin, offset: usize) -> Description {
        let (symbols, monitors) = (Symbols::of(&origin.file), self.monitors);
        let declaration = &symbols.declarations[origin.declaration];
        let ((code, comment), name) = (symbols.quote(declaration), symbols.text(declaration.at));
        let start = symbols.pieces[declaration.at].range.start;
        let variables = || monitors.iter().flat_map(|it| &it.variables);
        let variable = variables().find(|it| it.name == name && it.span.start as usize == start);
        let (mut code, mut sentences) = (code.to_owned(), vec![comment]);
        match declaration.kind {
            Kind::Carried => {
                let owns = |it: &Monitor| {
                    it.variables.iter().any(|it| it.name == name && it.span.start as usize == start)
                };
                sentences.extend(self.telemetry(Some(name), owns));
            }
            Kind::Local => {
                code = variable.map_or(name.to_owned(), |it| format!("{} {name}", it.ty));
                sentences = vec!["A local, which does not travel.".to_owned()];
            }
            Kind::Static if !code.contains(['<', ']']) && !code.contains("bool ") => {
                return self.undeclared_static(name);
            }
            Kind::Static => {
                sentences.push("A static, which the control plane sets on each switch.".to_owned())
            }
            Kind::Sensor => sentences.push("A sensor, which stays on each switch.".to_owned()),
            Kind::Parameter => sentences = vec![format!("`{name}` is a parameter.")],
            Kind::Property => {
                // A use stands between its label and its `;`.
                let text = &self.view.file.text;
                let from = text[..offset].rfind([';', '}']).unwrap_or(0);
                sentences.extend(self.telemetry(None, |it| {
                    it.span.end > 0 && (from..=offset).contains(&(it.span.start as usize))
                }));
            }
            Kind::Constant | Kind::Alias | Kind::Function => {}
        }
        (code, sentences)
    }

    fn undeclared_static(&self, name: &str) -> Description {
        let found = self.monitors.iter().flat_map(|it| &it.statics).find(|it| it.name == name);
        let ty = found.map(|it| format!("{} ", it.ty)).unwrap_or_default();
        (
            format!("control {ty}{name}"),
            vec!["A static, whose type comes from its uses.".to_owned()],
        )
    }

    fn builtin(&mut self, name: &str) -> Option<Description> {
        let (builtin, meaning) = BUILTINS.iter().find(|it| it.0.name() == name)?;
        let mut sentences = vec![(*meaning).to_owned()];
        if matches!(builtin, Builtin::Path | Builtin::PathLength) {
            sentences.extend(self.telemetry(None, |_| true));
        }
        Some((format!("{} {name}", builtin.ty()), sentences))
    }

    fn field(&self, path: &str) -> Option<Description> {
        let path = if path.ends_with(".isValid") { format!("{path}()") } else { path.to_owned() };
        let read = self.monitors.iter().flat_map(|it| &it.fields).find(|it| it.path == path);
        let mut programs = self.view.programs().iter().map(|it| &it.parsed.program);
        let ty = programs.find_map(|program| match ProgramFields(&[program]).type_of(&path) {
            Ok(ty) => Some(ty?.to_string()),
            Err(_) => program::types_at(program, &path).first().map(|&it| program.type_name(it)),
        });
        let ty = ty.or(read.map(|it| it.ty.to_string()))?;
        Some((
            format!("{ty} %{path}"),
            vec!["Of the forwarding program, read where the block runs.".to_owned()],
        ))
    }

    /// A function, a switch, or a constant of the program.
    fn outside(&self, name: &str) -> Option<Description> {
        if let Some((_, usage)) = FUNCTIONS.iter().find(|it| it.0 == name) {
            return Some(((*usage).to_owned(), Vec::new()));
        }
        if let Some(switch) = switch_named(self.view, name) {
            return Some((
                format!("const bit<16> {name} = {}", switch.id),
                vec!["A switch's id.".to_owned()],
            ));
        }
        let programs = Vec::from_iter(self.view.programs().iter().map(|it| &it.parsed.program));
        let code = match ProgramFields(&programs).constant(name).ok()?? {
            Constant::Typed(value, ty) => format!("const {ty} {name} = {value}"),
            Constant::Number(value) => format!("const {name} = {value}"),
        };
        Some((code, vec!["A constant of the forwarding program.".to_owned()]))
    }

    /// What each of the wanted properties carries once it is placed, and how much of that is `variable`.
    fn telemetry(
        &mut self,
        variable: Option<&str>,
        is_wanted: impl Fn(&Monitor) -> bool,
    ) -> Vec<String> {
        let (project, none) =
            (self.view.around.project.as_ref(), (Topology::unspecified(), Values::default()));
        let (topology, values) =
            project.map_or((&none.0, &none.1), |it| (&it.topology, &it.values));
        let given = project.and_then(|it| it.settings.max_hops);
        let problem = Problem {
            monitors: &[],
            topology,
            values,
            mode: project.map_or(Mode::Auto, |it| it.settings.mode),
            max_hops: given.map_or(MaxHops::Default(topology.default_max_hops()), MaxHops::Given),
            earlier_codes: &BTreeMap::new(),
            print_after: &[],
            check_target: &|_, _| Ok(()),
        };
        let placed = self.monitors.iter().filter(|it| is_wanted(it)).filter_map(|monitor| {
            let monitors = std::slice::from_ref(monitor);
            let plan = place::plan(&mut self.cx, &Problem { monitors, ..problem }).ok()?;
            let states = Vec::from_iter(plan.machine.states.iter().filter(|it| it.wire_bits > 0));
            // A list travels as `NAME_count`, `NAME_0` and so on.
            let owner = |state: &str| {
                let names = monitor.variables.iter().filter(|it| it.travels).map(|it| &it.name[..]);
                names
                    .filter(|it| {
                        state
                            .strip_prefix(it)
                            .is_some_and(|it| it.is_empty() || it.starts_with('_'))
                    })
                    .max_by_key(|it| it.len())
            };
            let own: u32 =
                states.iter().filter(|it| owner(&it.name) == variable).map(|it| it.wire_bits).sum();
            let own = variable.map(|_| match own {
                0 => "It has no bits of its own in the telemetry. ".to_owned(),
                bits => format!("It travels in {}. ", counted(bits, "bit")),
            });
            let (bits, parts) = (
                plan.machine.wire_bits(),
                states.iter().map(|it| format!("`{}` {}", it.name, it.wire_bits)),
            );
            let parts = if bits == 0 {
                String::new()
            } else {
                format!(": {}", Vec::from_iter(parts).join(", "))
            };
            let (name, mode) = (&monitor.name, plan.placements.first()?);
            Some(format!(
                "{}In `{mode}` mode, `{name}` carries {}{parts}.",
                own.unwrap_or_default(),
                counted(bits, "bit")
            ))
        });
        placed.collect()
    }
}
