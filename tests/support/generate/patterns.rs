//! The shapes that real properties have, which are also those that the optimiser rewrites.
//! Each is filled with random expressions, and later ones may read and change earlier ones' variables.

use super::any_width;
use super::property::{Place, Writer};
use super::statics::Domain;

impl Writer<'_> {
    pub fn pattern(&mut self) {
        match self.random.u8(..32) {
            0..=6 => self.recorded_list(),
            7..=9 => self.loop_with_accumulator(),
            10..=11 => self.loop_with_previous_item(),
            12..=13 => self.zipped_lists(),
            14..=15 => self.test_of_path(),
            16..=18 => self.sticky_flag(),
            19..=20 => self.counter(),
            21..=23 => self.value_only_compared(),
            24 => self.list_set_at_the_start(),
            25..=26 => self.sensor(),
            27 => self.dropped_packet(),
            _ => self.free_form(),
        }
    }

    fn recording_place(&mut self) -> Place {
        self.pick(&[Place::EachHop, Place::EachHop, Place::Arrival])
    }

    fn checking_place(&mut self) -> Place {
        self.pick(&[Place::End, Place::End, Place::End, Place::End, Place::EachHop, Place::Arrival])
    }

    /// A list that grows along the path.
    fn growing_list(&mut self) -> (String, Domain) {
        let domain = if self.chance(8) { Domain::Flag } else { self.any_domain() };
        let place = self.recording_place();
        let list = self.list(domain);
        if self.chance(10) {
            self.at(Place::Start, |this| this.addition(&list, domain));
        }
        if self.chance(10) {
            self.at(place, |this| format!("if ({}) {list} = [];", this.test(0)));
        }
        for _ in 0..self.pick(&[1, 1, 1, 1, 1, 1, 1, 2]) {
            self.at(place, |this| {
                this.stays_local = this.chance(75);
                let addition = this.addition(&list, domain);
                let statement = this.sometimes(30, addition);
                this.stays_local = false;
                statement
            });
        }
        (list, domain)
    }

    fn recorded_list(&mut self) {
        let (list, domain) = self.growing_list();
        for _ in 0..self.pick(&[1, 1, 2]) {
            self.check_list(&list, domain);
        }
    }

    fn check_list(&mut self, list: &str, domain: Domain) {
        let place = self.checking_place();
        self.at(place, |this| {
            let condition = this.list_test(list, domain, 0);
            this.check(condition)
        });
    }

    fn test_of_path(&mut self) {
        self.check_list("path", Domain::Id);
    }

    fn list_or_path(&mut self) -> (String, Domain) {
        if self.chance(20) { ("path".into(), Domain::Id) } else { self.growing_list() }
    }

    fn loop_with_accumulator(&mut self) {
        let (list, domain) = self.list_or_path();
        let place = self.checking_place();
        self.at(place, |this| {
            let wide = Domain::Number(domain.width().max(any_width(this.random)));
            let kind = if domain == Domain::Flag || this.chance(40) { Domain::Flag } else { wide };
            let first = if this.chance(80) { this.literal(kind) } else { this.of(kind, 0) };
            let total = this.local(kind, true);
            let body = this.scoped(|this| {
                let item = this.local(domain, true);
                let test = this.compare(&item, domain, 0);
                let step = match (kind, this.random.u8(..7)) {
                    (Domain::Flag, 0) => format!("{total} = {test};"),
                    (Domain::Flag, 1) => format!(
                        "if ({total} && {test}) {} {total} |= {};",
                        this.alert(),
                        this.test(0)
                    ),
                    (Domain::Flag, _) => format!("if ({test}) {total} = {};", this.literal(kind)),
                    (_, 0) => format!("if ({test}) {total} += 1;"),
                    (_, 1) => format!("if ({item} > {total}) {total} = {item};"),
                    (_, 2) => format!("{total} = ({total} << 1) ^ {item};"),
                    (_, 3) => format!("if ({test}) {total} = {item};"),
                    _ => format!("{total} {} {item};", this.pick(&["+=", "+=", "|=", "&=", "-="])),
                };
                format!("for ({item} in {list}) {{ {step} }}")
            });
            let condition = this.compare(&total, kind, 0);
            format!("{{ {} {total} = {first}; {body} {} }}", kind.ty(), this.check(condition))
        });
    }

    fn loop_with_previous_item(&mut self) {
        let (list, domain) = self.list_or_path();
        self.at(Place::End, |this| {
            let first = if this.chance(70) { format!("{list}[0]") } else { this.of(domain, 0) };
            let (previous, item) = (this.local(domain, true), this.local(domain, true));
            let operators = ["!=", "!=", "==", "<", ">"];
            let operator = this.pick(&operators[..if domain == Domain::Flag { 3 } else { 5 }]);
            let check = this.check(format!("{previous} {operator} {item}"));
            let step = this.sometimes(15, format!("{previous} = {item};"));
            format!(
                "{{ {} {previous} = {first}; for ({item} in {list}) {{ {check} {step} }} }}",
                domain.ty()
            )
        });
    }

    fn zipped_lists(&mut self) {
        let (one, first) = self.list_or_path();
        let grown = self.chance(60).then(|| self.growing_list());
        self.at(Place::End, |this| {
            let (other, second) = grown.unwrap_or_else(|| this.any_list());
            let (left, right) = (this.local(first, true), this.local(second, true));
            let condition = match (first, second) {
                (Domain::Flag, _) | (_, Domain::Flag) => {
                    format!(
                        "{} && {}",
                        this.compare(&left, first, 0),
                        this.compare(&right, second, 0)
                    )
                }
                _ => format!("{left} {} {right}", this.pick(&["==", "!=", "<", ">"])),
            };
            format!("for ({left}, {right} in {one}, {other}) {{ {} }}", this.check(condition))
        });
    }

    fn sticky_flag(&mut self) {
        let flag = self.scalar("flag", Domain::Flag);
        let is_set = self.chance(75);
        if !is_set {
            self.at(Place::Start, |_| format!("{flag} = true;"));
        }
        let place = self.recording_place();
        self.at(place, |this| format!("if ({}) {flag} = {is_set};", this.test(1)));
        if self.chance(20) {
            let place = self.pick(&[Place::EachHop, Place::End]);
            self.at(place, |this| format!("if ({}) {flag} = {};", this.test(0), !is_set));
        }
        let place = self.checking_place();
        self.at(place, |this| {
            let condition = format!("{}{flag}", this.pick(&["", "!"]));
            this.check(condition)
        });
    }

    fn counter(&mut self) {
        let domain = Domain::Number(any_width(self.random));
        let counter = self.scalar("n", domain);
        let place = self.recording_place();
        self.at(place, |this| {
            let step = match this.random.u8(..8) {
                0 => format!("{counter} += {};", this.of(domain, 0)),
                1 => format!("{counter} -= 1;"),
                2 => format!("{counter} = {counter} |+| {};", this.of(domain, 0)),
                3 => format!("{counter} = max({counter}, {});", this.of(domain, 0)),
                _ => format!("{counter} += 1;"),
            };
            this.sometimes(50, step)
        });
        self.check_scalar(&counter, domain);
    }

    fn check_scalar(&mut self, name: &str, domain: Domain) {
        let place = self.checking_place();
        self.at(place, |this| {
            let condition = this.compare(name, domain, 0);
            this.check(condition)
        });
    }

    fn value_only_compared(&mut self) {
        self.place = Place::Start;
        self.stays_local = true;
        let source = self.number(0);
        self.stays_local = false;
        let kept = self.scalar("kept", Domain::Number(source.width));
        let source = source.text;
        self.at(Place::Start, |this| this.sometimes(10, format!("{kept} = {source};")));
        let place = self.pick(&[Place::End, Place::EachHop, Place::Arrival]);
        self.at(place, |this| {
            let other = if this.chance(75) { source.clone() } else { this.number(0).text };
            let operator = this.pick(&["!=", "!=", "=="]);
            this.check(format!("{kept} {operator} {other}"))
        });
        if self.chance(30) {
            self.at(Place::EachHop, |this| this.sometimes(40, format!("{kept} = {source};")));
        }
    }

    fn list_set_at_the_start(&mut self) {
        let list = self.list(Domain::Id);
        for _ in 0..self.random.u8(1..=3) {
            self.at(Place::Start, |this| this.addition(&list, Domain::Id));
        }
        let position = self.scalar("position", Domain::Number(3));
        self.at(Place::EachHop, |this| {
            let alert = this.alert();
            format!(
                "if ({list}[{position}] == %switch_id) {position} += 1; elif ({}) {alert}",
                this.test(0)
            )
        });
        self.check_scalar(&position, Domain::Number(3));
    }

    fn sensor(&mut self) {
        let domain = Domain::Number(any_width(self.random));
        let (name, cells) = (self.fresh("sensed"), self.pick(&["", "", "[4]", "[3]"]));
        self.declare(format!("sensor {}{cells} {name};", domain.ty()));
        let place = self.recording_place();
        let is_entangled = self.chance(15);
        self.may_need_every_hop |= is_entangled;
        let mut cell = name;
        self.at(place, |this| {
            this.stays_local = !is_entangled;
            if !cells.is_empty() {
                cell += this.pick(&[
                    "[hash(%hdr.ipv4.src, %hdr.ipv4.dscp)]",
                    "[%hdr.ipv4.id]",
                    "[ingress_port]",
                ]);
            }
            let value = if this.chance(50) { "1".into() } else { this.of(domain, 0) };
            let step = format!("{cell} {} {value};", this.pick(&["+=", "+=", "=", "|="]));
            let step = this.sometimes(30, step);
            this.stays_local = false;
            step
        });
        if self.chance(50) {
            return self.check_scalar(&cell, domain);
        }
        let list = self.list(domain);
        self.at(Place::EachHop, |_| format!("{list}.append({cell});"));
        self.check_list(&list, domain);
    }

    fn dropped_packet(&mut self) {
        self.may_need_every_hop = true;
        let place = self.pick(&[Place::End, Place::EachHop]);
        self.at(place, |this| {
            let condition = this.pick(&[
                "to_be_dropped",
                "to_be_dropped && egress_port == 511",
                "to_be_dropped != first_hop",
            ]);
            this.check(condition.into())
        });
    }

    fn free_form(&mut self) {
        let domain = self.any_domain();
        let scalar = self.scalar("x", domain);
        self.scalar("flag", Domain::Flag);
        if self.chance(50) {
            let items = self.any_domain();
            self.list(items);
        }
        for _ in 0..self.random.u8(2..=4) {
            let place = self.pick(&[
                Place::Start,
                Place::Arrival,
                Place::EachHop,
                Place::EachHop,
                Place::End,
            ]);
            self.at(place, |this| this.statement(2));
        }
        self.check_scalar(&scalar, domain);
    }
}
