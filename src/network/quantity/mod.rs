//! Times and rates, as numbers with units and as distributions.

mod distribution;
mod read;

pub use self::distribution::Distribution;
pub use self::read::Reader;
use super::document::{Checked, Node};
use crate::source::{Diagnostic, Span};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Quantity {
    /// In nanoseconds.
    Time,
    /// In bits a second.
    Rate,
}

/// A bare number is milliseconds or Mbit/s, as the P4 tutorials write them.
const BARE_SCALE: f64 = 1e6;

impl Quantity {
    fn units(self) -> &'static [(&'static str, f64)] {
        match self {
            Quantity::Time => &[("ns", 1.0), ("us", 1e3), ("ms", 1e6), ("s", 1e9)],
            Quantity::Rate => {
                &[("bps", 1.0), ("kbps", 1e3), ("Mbps", 1e6), ("Gbps", 1e9), ("Tbps", 1e12)]
            }
        }
    }

    fn noun(self) -> &'static str {
        if self == Quantity::Time { "delay" } else { "rate" }
    }

    fn most(self) -> (f64, &'static str) {
        if self == Quantity::Time { (3600e9, "an hour") } else { (1e18, "1000000 Tbps") }
    }

    pub fn read(self, node: &Node) -> Checked<f64> {
        self.parse(node.scalar()?, node.span, BARE_SCALE)
    }

    fn scale(self, unit: &str, span: Span) -> Checked<f64> {
        let plain = unit.to_lowercase().replace("bit/s", "bps").replace("bit", "bps");
        let plain = plain.replace(['µ', 'μ'], "u");
        let found = self.units().iter().find(|(name, _)| name.eq_ignore_ascii_case(&plain));
        found.map(|(_, scale)| *scale).ok_or_else(|| {
            let names: Vec<&str> = self.units().iter().map(|(name, _)| *name).collect();
            Diagnostic::error(format!("unknown unit `{unit}`")).at(span, "").note(format!(
                "a {} is in `{}`",
                self.noun(),
                names.join("`, `")
            ))
        })
    }

    fn parse(self, text: &str, span: Span, bare_scale: f64) -> Checked<f64> {
        let error = |title: String| Diagnostic::error(title).at(span, "");
        let digits = text.trim_end_matches(|it: char| !it.is_ascii_digit() && it != '.');
        let number = digits.trim().replace('_', "").parse::<f64>().ok().filter(|it| it.is_finite());
        let Some(number) = number else {
            let example = if self == Quantity::Time { "5ms" } else { "100Mbps" };
            return Err(error(format!("expected a {}, such as `{example}`", self.noun())));
        };
        let unit = text[digits.len()..].trim();
        let value = number * if unit.is_empty() { bare_scale } else { self.scale(unit, span)? };
        match self.most() {
            _ if value < 0.0 => Err(error(format!("a {} cannot be negative", self.noun()))),
            (most, words) if value > most => {
                Err(error(format!("a {} is at most {words}", self.noun())))
            }
            _ => Ok(value.round().abs()),
        }
    }

    /// With four significant digits, in the largest unit that fits.
    pub fn show(self, value: f64) -> String {
        if value.is_infinite() {
            return if self == Quantity::Time { "infinite" } else { "unlimited" }.to_owned();
        }
        let fitting = self.units().iter().rev().find(|(_, scale)| value.abs() >= *scale);
        let (unit, scale) = fitting.unwrap_or(&self.units()[2]);
        format!("{} {unit}", significant(value / scale, 4))
    }
}

/// A number rounded to at most so many significant digits.
pub fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
