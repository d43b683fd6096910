//! The text of `tpc plan`.

use std::fmt;

use super::USUAL_MTU;
use super::compare::{Comparison, Cost, Load, Possibility, PropertyComparison, Together, Total};

impl Cost {
    fn rows(&self, is_alone: bool) -> Vec<(&'static str, String)> {
        let load = |load: Option<Load>| {
            load.map_or("none in this network".into(), |Load { tables, entries, statements, checks }| {
                format!("tables {tables}, entries {entries}, statements {statements}, checks {checks}")
            })
        };
        let state_bits = self
            .carried
            .iter()
            .take(3)
            .cloned()
            .chain((self.carried.len() > 3).then(|| "...".into()));
        let hops: Vec<String> =
            self.bytes_on_each_hop.iter().take(12).map(usize::to_string).collect();
        let mut missed = self.cannot_catch.iter().cloned();
        vec![
            ("telemetry bytes", self.telemetry_bytes.to_string()),
            ("on each hop", hops.join(" ")),
            (if is_alone { "fabric MTU" } else { "MTU if alone" }, self.mtu.to_string()),
            (
                "bits carried",
                Some(state_bits.collect::<Vec<_>>().join(" "))
                    .filter(|s| !s.is_empty())
                    .unwrap_or("none".into()),
            ),
            ("edge switch", load(self.edge_switch)),
            ("core switch", load(self.core_switch)),
            ("a violator travels", self.violator_travels.clone()),
            ("cannot catch", missed.next().unwrap_or_default()),
            ("", missed.next().unwrap_or_default()),
        ]
    }
}

impl PropertyComparison {
    fn write(&self, out: &mut fmt::Formatter, is_alone: bool) -> fmt::Result {
        let columns = [&self.hop, &self.edge].map(|side| side.cost().map(|it| it.rows(is_alone)));
        let cell =
            |column: usize, row: usize| columns[column].as_ref().map_or("-", |rows| &rows[row].1);
        let labels: Vec<&str> =
            columns.iter().flatten().take(1).flatten().map(|row| row.0).collect();
        let width = (0..labels.len()).map(|row| cell(0, row).len()).max().unwrap_or(0).max(3);
        writeln!(out, "{:20}  {:width$}  edge", self.name, "hop")?;
        for (row, label) in labels.into_iter().enumerate() {
            if !label.is_empty() || (0..2).any(|column| cell(column, row).len() > 1) {
                let line = format!("  {label:18}  {:width$}  {}", cell(0, row), cell(1, row));
                writeln!(out, "{}", line.trim_end())?;
            }
        }
        for (mode, side) in [("hop", &self.hop), ("edge", &self.edge)] {
            if let Possibility::Impossible { impossible } = side {
                writeln!(out, "  not `{mode}`: {impossible}")?;
            }
        }
        match self.auto {
            Some(placement) => writeln!(out, "  auto picks `{placement}`: {}", self.why),
            None => writeln!(out, "  auto picks nothing: {}", self.why),
        }
    }
}

impl fmt::Display for Together {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:20}  {:6}  edge", "all properties", "hop")?;
        let mut row = |label: &str, figure: fn(Total) -> usize| {
            let [hop, edge] = [self.hop, self.edge]
                .map(|total| total.map_or("-".to_owned(), |it| figure(it).to_string()));
            writeln!(out, "  {label:18}  {hop:6}  {edge}")
        };
        row("telemetry bytes", |total| total.telemetry_bytes)?;
        row("fabric MTU", |total| total.mtu)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for property in &self.properties {
            property.write(out, self.together.is_none())?;
            writeln!(out)?;
        }
        self.together.iter().try_for_each(|together| writeln!(out, "{together}"))?;
        let [mode, encapsulation] =
            [format!("{:?}", self.mode), format!("{:?}", self.encapsulation)]
                .map(|name| name.to_lowercase());
        writeln!(
            out,
            "For paths of up to {} switches, with the {encapsulation} encapsulation.",
            self.max_hops
        )?;
        if let Some(bytes) = self.tag_bytes {
            writeln!(
                out,
                "A usual frame grows by {bytes} bytes. The figures are for the others, which get the prefix."
            )?;
        }
        match self.telemetry_bytes {
            Some(bytes) => writeln!(
                out,
                "In all, `{mode}` adds {bytes} bytes, for a fabric MTU of {}.",
                USUAL_MTU + bytes
            ),
            None => writeln!(out, "These properties cannot be built in `{mode}` mode."),
        }
    }
}
