//! Writes one property: its declarations, its blocks in either form, and free-form statements.

use fastrand::Rng;

use super::network::Network;
use super::statics::{Domain, Statics};
use super::{Property, any_width, chance, pick};

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub domain: Domain,
    pub is_list: bool,
    pub is_writable: bool,
}

/// Where a statement goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// `init`, on the first switch.
    Start,
    /// `init`, on every switch. Only the hop form has it.
    Arrival,
    EachHop,
    End,
}

pub struct Writer<'a> {
    pub random: &'a mut Rng,
    pub statics: &'a mut Statics,
    pub network: &'a Network,
    pub variables: Vec<Variable>,
    pub place: Place,
    /// While set, expressions read only what this switch knows.
    pub stays_local: bool,
    pub may_need_every_hop: bool,
    is_hop_form: bool,
    prefix: String,
    names: usize,
    declarations: Vec<String>,
    /// Imports and functions, which stay at the top level.
    definitions: Vec<String>,
    /// Set if the property is a definition and its use: each parameter, and its argument.
    parameters: Option<Vec<(String, String)>>,
    /// By `Place`.
    blocks: [Vec<String>; 4],
}

impl<'a> Writer<'a> {
    pub fn new(random: &'a mut Rng, statics: &'a mut Statics, network: &'a Network) -> Self {
        Writer {
            is_hop_form: random.bool(),
            parameters: chance(random, 25).then(Vec::new),
            definitions: Vec::new(),
            random,
            statics,
            network,
            variables: Vec::new(),
            place: Place::Start,
            stays_local: false,
            may_need_every_hop: false,
            prefix: String::new(),
            names: 0,
            declarations: Vec::new(),
            blocks: Default::default(),
        }
    }

    pub fn property(mut self, index: usize) -> Property {
        self.prefix = format!("p{index}");
        if self.chance(15) {
            let condition = format!("when {} || {};", self.test(0), self.test(0));
            self.declare(condition);
        }
        let source = if self.parameters.is_none() && self.chance(8) {
            let used = self.use_of_the_library();
            [&self.definitions[..], &self.declarations, &[used]].concat().join("\n") + "\n"
        } else {
            (0..self.pick(&[1, 1, 1, 2, 2, 3])).for_each(|_| self.pattern());
            self.source()
        };
        Property { source, name: self.prefix, may_need_every_hop: self.may_need_every_hop }
    }

    fn use_of_the_library(&mut self) -> String {
        let used = match self.random.u8(..7) {
            0 => format!("waypoint({})", self.test(1)),
            1 => format!("avoid({} && {})", self.test(0), self.test(1)),
            2 => format!("unchanged({})", self.number(1).text),
            3 => format!("valley_free({})", self.number(0).text),
            4 => format!("max_length({})", self.random.u8(1..5)),
            5 => format!(
                "service_chain([{}, {}])",
                self.literal(Domain::Id),
                self.literal(Domain::Id)
            ),
            _ => "loop_free()".into(),
        };
        if self.chance(40) { format!("{used} when {};", self.test(0)) } else { used + ";" }
    }

    fn source(&self) -> String {
        let block = |name: &str, lines: &[String]| match lines {
            [] => Vec::new(),
            _ => {
                let indented = lines.iter().map(|line| format!("    {line}"));
                [format!("{name} {{")].into_iter().chain(indented).chain(["}".into()]).collect()
            }
        };
        let [start, arrival, each_hop, end] = &self.blocks;
        let body = if self.is_hop_form {
            let init = [block("if (first_hop)", start), arrival.clone()].concat();
            let (sensor, checker) = each_hop.split_at(each_hop.len() / 3);
            let checker = [checker, &block("if (%last_hop)", end)].concat();
            let blocks =
                [block("init", &init), block("sensor", sensor), block("checker", &checker)];
            block("for switch in path", &blocks.concat())
        } else {
            [block("init", start), block("telemetry", each_hop), block("check", end)].concat()
        };
        let mut items = [&self.declarations[..], &body].concat();
        if let Some(parameters) = &self.parameters {
            let (names, arguments): (Vec<_>, Vec<_>) = parameters.iter().cloned().unzip();
            let heading = format!("property generated({})", names.join(", "));
            // With no items, `block` would leave the definition out.
            items.push(";".into());
            items = block(&heading, &items);
            items.push(format!("generated({});", arguments.join(", ")));
        }
        [&self.definitions[..], &items].concat().join("\n") + "\n"
    }

    pub fn define(&mut self, definition: String) {
        if !self.definitions.contains(&definition) {
            self.definitions.push(definition);
        }
    }

    /// Gives back the name of one of the functions in [`super::SHARED`].
    pub fn imported(&mut self, function: &'static str) -> &'static str {
        self.define(format!("import \"{}\";", super::SHARED.0));
        function
    }

    /// A name for `value`: a parameter if the property has any, or else a `const`.
    pub fn constant(&mut self, domain: Domain, value: u128) -> String {
        let name = self.fresh("K");
        match &mut self.parameters {
            Some(all) => all.push((format!("{} {name}", domain.ty()), value.to_string())),
            None => self.declare(format!("const {} {name} = {value};", domain.ty())),
        }
        name
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        chance(self.random, percent)
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(self.random, choices)
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// A name that no other property uses.
    pub fn unique(&mut self, stem: &str) -> String {
        let name = self.fresh(stem);
        format!("{}_{name}", self.prefix)
    }

    pub fn declare(&mut self, declaration: String) {
        if !self.declarations.contains(&declaration) {
            self.declarations.push(declaration);
        }
    }

    pub fn any_domain(&mut self) -> Domain {
        let width = any_width(self.random);
        self.pick(&[Domain::Number(width), Domain::Number(width), Domain::Id, Domain::Port])
    }

    /// Declares a checker variable.
    pub fn scalar(&mut self, stem: &str, domain: Domain) -> String {
        let name = self.fresh(stem);
        let outer = std::mem::replace(&mut self.place, Place::Start);
        let first =
            if self.chance(20) { format!(" = {}", self.of(domain, 0)) } else { String::new() };
        self.place = outer;
        let kind = self.pick(&["", "tele "]);
        self.declare(format!("{kind}{} {name}{first};", domain.ty()));
        self.variables.push(Variable {
            name: name.clone(),
            domain,
            is_list: false,
            is_writable: true,
        });
        name
    }

    pub fn list(&mut self, domain: Domain) -> String {
        let name = self.fresh("xs");
        let capacity = self.pick(&["", "", "", "", "3", "4", "6", "8"]);
        self.declare(format!("{}[{capacity}] {name};", domain.ty()));
        self.variables.push(Variable {
            name: name.clone(),
            domain,
            is_list: true,
            is_writable: true,
        });
        name
    }

    /// Adds to `place` the statement that `write` makes.
    pub fn at(&mut self, place: Place, write: impl FnOnce(&mut Self) -> String) {
        self.place =
            if place == Place::Arrival && !self.is_hop_form { Place::EachHop } else { place };
        let statement = self.scoped(write);
        self.blocks[self.place as usize].push(statement);
    }

    /// Forgets the locals that `write` declares.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.variables.len();
        let text = write(self);
        self.variables.truncate(outer);
        text
    }

    pub fn local(&mut self, domain: Domain, is_writable: bool) -> String {
        let name = self.fresh("v");
        self.variables.push(Variable { name: name.clone(), domain, is_list: false, is_writable });
        name
    }

    pub fn alert(&mut self) -> String {
        let verb = if self.chance(75) { "reject" } else { "report" };
        match self.random.u8(..10) {
            0 => format!("{verb}(\"a \\\"quoted\\\" */ message\");"),
            1 | 2 => format!("{verb}(\"with a value\", {});", self.number(0).text),
            3 => format!("{verb}(({}, {}));", self.number(1).text, self.test(0)),
            4 if !self.stays_local => format!("{verb}({});", self.any_list().0),
            _ => format!("{verb};"),
        }
    }

    /// An alert under `condition`, often with a second condition so that it fires less.
    pub fn check(&mut self, condition: String) -> String {
        let alert = self.alert();
        match self.random.u8(..10) {
            0 | 1 => format!("if (({condition}) && {}) {alert}", self.test(0)),
            2 => format!("if ({}) {{ if ({condition}) {alert} }}", self.test(0)),
            3 => format!("if (!({condition})) pass; else {alert}"),
            _ => format!("if ({condition}) {alert}"),
        }
    }

    /// `statement`, sometimes under a condition.
    pub fn sometimes(&mut self, percent: u8, statement: String) -> String {
        if self.chance(percent) {
            format!("if ({}) {{ {statement} }}", self.test(1))
        } else {
            statement
        }
    }

    pub fn addition(&mut self, list: &str, domain: Domain) -> String {
        let depth = self.pick(&[0, 0, 0, 1]);
        format!("{list}.{}({});", self.pick(&["append", "append", "push"]), self.of(domain, depth))
    }

    fn statements(&mut self, depth: u32) -> String {
        self.scoped(|this| {
            let count = this.random.usize(1..=2);
            let statements: Vec<String> = (0..count).map(|_| this.statement(depth)).collect();
            format!("{{ {} }}", statements.join(" "))
        })
    }

    pub fn statement(&mut self, depth: u32) -> String {
        match self.random.u8(..if depth == 0 { 7 } else { 12 }) {
            0 => {
                let condition = format!("{} && {}", self.test(1), self.test(1));
                self.check(condition)
            }
            1..=6 => self.update(),
            7 => format!("if ({}) {}", self.test(1), self.statements(depth - 1)),
            8 => {
                let first = format!("if ({}) {}", self.test(1), self.statements(depth - 1));
                let keyword = self.pick(&["elif", "else if"]);
                let second = format!("{keyword} ({}) {}", self.test(0), self.statements(depth - 1));
                format!("{first} {second} else {}", self.statements(depth - 1))
            }
            9 => self.scoped(|this| {
                let domain = this.any_domain();
                let value = this.of(domain, 1);
                let name = this.local(domain, true);
                let declaration = match this.chance(30) {
                    true => format!("var {name} = ({}) {value};", domain.ty()),
                    false => format!("{} {name} = {value};", domain.ty()),
                };
                format!("{{ {declaration} {} }}", this.statement(depth - 1))
            }),
            _ => self.scoped(|this| {
                let lists: Vec<_> = (0..this.pick(&[1, 1, 2])).map(|_| this.any_list()).collect();
                let names: Vec<_> =
                    lists.iter().map(|(_, domain)| this.local(*domain, true)).collect();
                let lists: Vec<_> = lists.into_iter().map(|(list, _)| list).collect();
                format!("for ({} in {}) {}", names.join(", "), lists.join(", "), this.statements(0))
            }),
        }
    }

    fn update(&mut self) -> String {
        let writable: Vec<_> = self.variables.iter().filter(|v| v.is_writable).cloned().collect();
        if writable.is_empty() {
            return "pass;".into();
        }
        let Variable { name, domain, is_list, .. } = self.pick(&writable);
        if !is_list {
            let operators: &[&str] = match domain {
                Domain::Flag => &["=", "|=", "&="],
                _ => &["=", "=", "=", "+=", "-=", "|=", "&="],
            };
            return format!("{name} {} {};", self.pick(operators), self.of(domain, 1));
        }
        match self.random.u8(..8) {
            0 => format!("{name} = [];"),
            1 => format!("{name} = [{}, {}];", self.of(domain, 0), self.of(domain, 0)),
            2 => format!("{name}[{}] = {};", self.index(), self.of(domain, 0)),
            3 => match self.any_list() {
                (other, Domain::Flag) if domain == Domain::Flag => format!("{name} = {other};"),
                (other, items)
                    if items != Domain::Flag
                        && domain != Domain::Flag
                        && items.width() <= domain.width() =>
                {
                    format!("{name} = {other};")
                }
                _ => "pass;".into(),
            },
            _ => self.addition(&name, domain),
        }
    }
}
