//! Random well-typed expressions.

use super::property::{Place, Variable, Writer};
use super::statics::{Domain, Shape, Static};
use super::{any_width, small_value};

/// An expression of type `bit<width>`, which binds as tightly as a cast.
pub struct Number {
    pub text: String,
    pub width: u32,
}

const FIELDS: [(&str, u32); 7] = [
    ("hdr.ipv4.dscp", 6),
    ("hdr.ipv4.dscp", 6),
    ("hdr.ipv4.id", 16),
    ("hdr.ipv4.ttl", 8),
    ("hdr.ports.dst", 16),
    ("hdr.route[0].port", 7),
    ("standard_metadata.ingress_port", 9),
];

fn number(text: impl Into<String>, width: u32) -> Number {
    Number { text: text.into(), width }
}

impl Writer<'_> {
    fn is_after_forwarding(&self) -> bool {
        matches!(self.place, Place::EachHop | Place::End)
    }

    /// A variable in scope, the newest most likely.
    fn variable(&mut self, accept: impl Fn(&Variable) -> bool) -> Option<Variable> {
        let found: Vec<_> = self.variables.iter().filter(|v| accept(v)).cloned().collect();
        if found.is_empty() || self.stays_local {
            return None;
        }
        if self.chance(40) { found.last().cloned() } else { Some(self.pick(&found)) }
    }

    /// Declares one of the shared statics, and gives its name and its keys.
    fn shared(&mut self, accept: impl Fn(&Static) -> bool) -> (String, Vec<Domain>, Shape) {
        let all = self.statics.all.iter().enumerate();
        let found: Vec<usize> = all
            .filter(|(_, s)| !s.name.contains('_') && accept(s))
            .map(|(index, _)| index)
            .collect();
        let index = self.pick(&found);
        self.statics.all[index].is_used = true;
        let variable = self.statics.all[index].clone();
        self.declare(variable.declaration());
        (format!("{}{}", self.pick(&["@", ""]), variable.name), variable.keys, variable.shape)
    }

    /// Reads a shared static that is not a set. Keys nest only while `depth` lasts.
    fn read(&mut self, depth: u32, accept: impl Fn(Shape) -> bool) -> (String, Domain) {
        let (name, keys, shape) = self.shared(|variable| accept(variable.shape));
        let (Shape::Scalar(domain) | Shape::List(domain, _)) = shape else { unreachable!() };
        (
            if keys.is_empty() { name } else { format!("{name}[{}]", self.keys(&keys, depth)) },
            domain,
        )
    }

    fn keys(&mut self, keys: &[Domain], depth: u32) -> String {
        let keys: Vec<_> = keys.iter().map(|key| self.of(*key, depth.saturating_sub(1))).collect();
        format!("({})", keys.join(", "))
    }

    /// A static that is declared by its use alone.
    pub fn undeclared(&mut self, keys: Vec<Domain>, shape: Shape) -> String {
        let name = self.unique("u");
        let index = self.statics.add(self.random, self.network, name.clone(), keys, shape);
        self.statics.all[index].is_used = true;
        format!("@{name}")
    }

    pub fn literal(&mut self, domain: Domain) -> String {
        let value = domain.value(self.random, self.network);
        let switch = self.network.ids.iter().position(|&id| value == id.into());
        match (domain, self.random.u8(..12)) {
            (Domain::Flag, _) => (value == 1).to_string(),
            (Domain::Id, 6..) if switch.is_some() => format!("s{}", switch.unwrap() + 1),
            (_, 0) => format!("{value:#x}"),
            (_, 1) if value < 256 => format!("{value:#b}"),
            (_, 2) => self.constant(domain, value),
            _ => value.to_string(),
        }
    }

    /// An expression that can be stored in `domain`, and usually lies in it.
    pub fn of(&mut self, domain: Domain, depth: u32) -> String {
        let value = match domain {
            Domain::Flag => return self.test(depth),
            _ if self.chance(8) => return self.literal(domain),
            Domain::Id if self.chance(75) => self.id(),
            Domain::Port if self.chance(75) => self.port(),
            Domain::Address if self.chance(85) => number("%hdr.ipv4.src", 32),
            _ => self.number(depth),
        };
        if value.width > domain.width() {
            format!("({}) {}", domain.ty(), value.text)
        } else {
            value.text
        }
    }

    fn id(&mut self) -> Number {
        let variable = self.variable(|v| v.domain == Domain::Id && !v.is_list);
        let text = match (self.random.u8(..10), variable) {
            (0..=2, Some(variable)) => variable.name,
            (3, _) => self.read(0, |shape| shape == Shape::Scalar(Domain::Id)).0,
            (4, _) => {
                self.declare("control bit<16> switch_id;".into());
                "@switch_id".into()
            }
            _ => "%switch_id".into(),
        };
        number(text, 16)
    }

    fn port(&mut self) -> Number {
        let is_egress = self.is_after_forwarding() && self.chance(60);
        number(if is_egress { "egress_port" } else { "%ingress_port" }, 9)
    }

    fn field(&mut self) -> Number {
        let (path, width) = self.pick(&FIELDS);
        if self.chance(85) {
            return number(format!("%{path}"), width);
        }
        let (name, width) = (self.fresh("alias"), self.pick(&[width, width, 2, 32]));
        self.declare(format!("header@{path} bit<{width}> {name};"));
        number(name, width)
    }

    fn atom(&mut self, depth: u32) -> Number {
        if let Some(variable) = self.variable(|v| !v.is_list && v.domain != Domain::Flag)
            && self.chance(45)
        {
            return number(variable.name, variable.domain.width());
        }
        match self.random.u8(..20) {
            0..=1 => self.id(),
            2..=3 => self.port(),
            4..=5 => number("path_length", 8),
            6..=9 => self.field(),
            10 => number("(packet_length & 3)", 32),
            _ => {
                let (text, domain) =
                    self.read(depth, |shape| matches!(shape, Shape::Scalar(Domain::Number(_))));
                number(text, domain.width())
            }
        }
    }

    pub fn number(&mut self, depth: u32) -> Number {
        if depth == 0 || self.chance(30) {
            return self.atom(depth);
        }
        if self.chance(25) && !self.stays_local {
            let (list, domain) = self.any_list();
            return self.measure(&list, domain, depth - 1);
        }
        let Number { text: left, width } = self.number(depth - 1);
        let right = match self.chance(40) {
            true => number(self.literal(Domain::Number(width)), width),
            false => self.number(depth - 1),
        };
        let (wider, right) = (width.max(right.width), right.text);
        match self.random.u8(..24) {
            0..=8 => {
                let operator =
                    self.pick(&["+", "+", "+", "-", "-", "*", "&", "|", "^", "|+|", "|-|"]);
                number(format!("({left} {operator} {right})"), wider)
            }
            // A switch divides only by a constant.
            9 => {
                let divisor = self.pick(&[0, 1, 2, 3, 3, 5, 7, 10]) & u128::MAX >> (128 - width);
                number(format!("({left} {} {divisor})", self.pick(&["/", "%"])), width)
            }
            10 => number(format!("({left} {} {right})", self.pick(&["<<", ">>"])), width),
            11..=12 => number(format!("{}({left}, {right})", self.pick(&["min", "max"])), wider),
            13 => number(format!("abs({left} - {right})"), wider),
            14 => number(format!("{}({left})", self.pick(&["~", "-", "abs"])), width),
            15..=16 => number(format!("({} ? {left} : {right})", self.test(depth - 1)), wider),
            17 => number(format!("(hash({left}, {}) & 3)", self.field().text), 32),
            18 if width <= 64 => {
                number(format!("({left} ++ (bit<1>) ({}))", self.test(0)), width + 1)
            }
            20 => number(format!("{}({left}, {right})", self.imported("mix")), wider),
            21 => {
                let (name, operator) = (self.fresh("f"), self.pick(&["+", "^", "|-|"]));
                self.define(format!(
                    "def {name}(bit<{width}> a, b) = a {operator} b {operator} a;"
                ));
                number(format!("{name}({left}, {right})"), wider)
            }
            19 => {
                let high = self.random.u32(..width);
                let low = self.random.u32(..=high.min(2));
                number(format!("({left})[{high}:{low}]"), high - low + 1)
            }
            _ => {
                let width = any_width(self.random);
                number(format!("(bit<{width}>) {left}"), width)
            }
        }
    }

    pub fn any_list(&mut self) -> (String, Domain) {
        match (self.random.u8(..10), self.variable(|v| v.is_list)) {
            (0..=6, Some(variable)) => (variable.name, variable.domain),
            (0..=3 | 7, _) => ("path".into(), Domain::Id),
            _ => self.read(0, |shape| matches!(shape, Shape::List(..))),
        }
    }

    /// Never a constant past the smallest capacity.
    pub fn index(&mut self) -> String {
        match self.random.u8(..6) {
            0 => "path_length - 1".into(),
            1 => "path_length - 2".into(),
            2 => self.atom(0).text,
            _ => self.random.u8(..3).to_string(),
        }
    }

    /// `x in list: body`, where the body compares the item with something.
    pub fn comprehension(&mut self, list: &str, domain: Domain, depth: u32) -> String {
        self.scoped(|this| {
            let item = this.local(domain, false);
            let test = this.compare(&item, domain, depth);
            match this.random.u8(..6) {
                0 => format!("{item} in {list}: {test} && {}", this.test(0)),
                1 => format!("{item} in {list}: {test} || {}", this.test(0)),
                _ => format!("{item} in {list}: {test}"),
            }
        })
    }

    /// A number that sums up a list.
    pub fn measure(&mut self, list: &str, domain: Domain, depth: u32) -> Number {
        match self.random.u8(..if domain == Domain::Flag { 3 } else { 10 }) {
            9 => {
                let [before, after] = [(); 2].map(|()| self.chance(20).then(|| self.atom(0).text));
                let data: Vec<_> =
                    [before, Some(list.into()), after].into_iter().flatten().collect();
                number(format!("(hash({}) >> {} & 3)", data.join(", "), self.random.u8(..31)), 32)
            }
            0 => number(format!("length({list})"), 32),
            1 | 2 => number(format!("count({})", self.comprehension(list, domain, depth)), 32),
            3..=5 => {
                number(format!("{}({list})", self.pick(&["sum", "min", "max"])), domain.width())
            }
            6 => self.scoped(|this| {
                let (function, item) =
                    (this.pick(&["sum", "min", "max"]), this.local(domain, false));
                let other = this.atom(0);
                let text = format!("{function}({item} in {list}: {item} + {})", other.text);
                number(text, domain.width().max(other.width))
            }),
            _ => number(format!("{list}[{}]", self.index()), domain.width()),
        }
    }

    /// A condition on a whole list.
    pub fn list_test(&mut self, list: &str, domain: Domain, depth: u32) -> String {
        match self.random.u8(..12) {
            0 | 1 => format!("{} {} {list}", self.of(domain, 0), self.pick(&["in", "not in"])),
            9 if domain != Domain::Flag => {
                format!("{}({list}, {})", self.imported("has"), self.of(domain, 0))
            }
            2 => format!("{}distinct({list})", self.pick(&["!", "!", ""])),
            3..=6 => {
                let function = self.pick(&["any", "all", "!all", "!any"]);
                format!("{function}({})", self.comprehension(list, domain, depth))
            }
            7 | 8 => {
                let other = match self.any_list() {
                    (other, items) if (items == Domain::Flag) == (domain == Domain::Flag) => other,
                    _ => format!("[{}, {}]", self.literal(domain), self.literal(domain)),
                };
                format!("{list} {} {other}", self.pick(&["==", "!="]))
            }
            _ => {
                let Number { text, width } = self.measure(list, domain, depth);
                self.compare(&text, Domain::Number(width), depth)
            }
        }
    }

    /// A condition on `value`, which lies in `domain`.
    pub fn compare(&mut self, value: &str, domain: Domain, depth: u32) -> String {
        if domain == Domain::Flag {
            return format!("({value} {} {})", self.pick(&["==", "!="]), self.test(0));
        }
        let operator = self.pick(&["==", "==", "==", "!=", "!=", "<", ">", ">", "<=", ">="]);
        match self.random.u8(..16) {
            0..=4 => format!("({value} {operator} {})", self.literal(domain)),
            5 => format!("({value} in [{}, {}])", self.literal(domain), self.of(domain, 0)),
            6 => {
                let (set, ..) = self.shared(|s| s.shape == Shape::Member && s.keys.len() == 1);
                format!("({value} {} {set})", self.pick(&["in", "not in"]))
            }
            // These take their width from `value`, so their own values must fit the narrowest.
            7 => format!(
                "({value} {operator} {})",
                self.undeclared(vec![], Shape::Scalar(Domain::Number(1)))
            ),
            8 => {
                format!("({value} in {})", self.undeclared(vec![Domain::Number(1)], Shape::Member))
            }
            9 => format!(
                "{}[{value}]",
                self.undeclared(vec![Domain::Number(1)], Shape::Scalar(Domain::Flag))
            ),
            _ => format!("({value} {operator} {})", self.of(domain, depth)),
        }
    }

    /// A `bool` that binds as tightly as `!`.
    pub fn test(&mut self, depth: u32) -> String {
        if depth > 0 && self.chance(35) {
            let operator = self.pick(&["&&", "&&", "||", "!="]);
            return format!("({} {operator} {})", self.test(depth - 1), self.test(depth - 1));
        }
        if depth > 0 && self.chance(20) && !self.stays_local {
            let (list, domain) = self.any_list();
            return format!("({})", self.list_test(&list, domain, depth - 1));
        }
        let test =
            match (self.random.u8(..24), self.variable(|v| v.domain == Domain::Flag && !v.is_list))
            {
                (0..=4, Some(flag)) => flag.name,
                (5 | 6, _) => self.read(depth, |shape| shape == Shape::Scalar(Domain::Flag)).0,
                (7, _) => "first_hop".into(),
                (8, _) if self.is_after_forwarding() => "last_hop".into(),
                (9, _) => self.pick(&["%hdr.ports.isValid()", "%hdr.route[1].isValid()"]).into(),
                (10, _) => self.packet_test(),
                (11, _) => {
                    let (set, keys, _) = self.shared(|variable| variable.shape == Shape::Member);
                    match (self.keys(&keys, depth), self.chance(20)) {
                        (keys, true) => format!("{}({keys}, {set})", self.imported("is_member")),
                        (keys, false) => format!("({keys} in {set})"),
                    }
                }
                (12, _) => format!("(%hdr.ipv4.dscp == {})", small_value(self.random, 2)),
                _ => {
                    let Number { text, width } = self.number(depth);
                    return self.compare(&text, Domain::Number(width), depth.saturating_sub(1));
                }
            };
        format!("{}{test}", self.pick(&["", "", "", "!", "not "]))
    }

    fn packet_test(&mut self) -> String {
        let tests = [
            "(%hdr.ipv4.src in 10.0.0.2/31)",
            "(%hdr.ipv4.src == 10.0.0.1)",
            "(%hdr.ethernet.ether_type == %ETHERTYPE_IPV4)",
            // Neither depends on timing.
            "(hop_latency > 4s)",
            "(queue_length > 100000)",
        ];
        let known = if self.is_after_forwarding() { tests.len() } else { 3 };
        self.pick(&tests[..known]).into()
    }
}
