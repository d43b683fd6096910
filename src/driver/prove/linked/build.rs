//! What a proof needs to know of a build, from its manifest.

use rustc_hash::FxHashMap;

use crate::backend::stamp::STAMP_AT;
use crate::backend::{Encapsulation, Manifest, Rollout};
use crate::monitor::{AlertId, SensorId, Stmt, StmtKind};
use crate::place::Placement;
use crate::project::{Project, Setup};
use crate::report::{self, Kind, Statement};
use crate::source::Context;
use crate::verify::linked::{Checker, Event, Marker, Policy, Sensor};

/// A tag follows the Ethernet addresses.
const TAG_START: usize = 12;

/// `linked` is the project with its switches' linked programs and entries.
pub fn describe(cx: &Context, linked: &Project, manifest: &Manifest) -> Checker {
    let (events, mut bit) = (events(cx, linked), 8 * report::FIXED_BYTES);
    let statements = manifest.report.statements.iter().map(|statement| {
        let fields = statement.values.iter().flat_map(|it| &it.fields);
        let own = bit;
        bit += 1 + fields.map(|it| it.bits as usize).sum::<usize>();
        (own, events.iter().position(|it| tells_of(cx, linked, statement, it)).unwrap_or(0))
    });
    let properties = linked.monitors.iter().map(|monitor| {
        let entry = &manifest.properties[&monitor.name];
        Policy {
            is_on: entry.rollout != Rollout::Off,
            drops: entry.rollout == Rollout::Enforce && monitor.alerts.iter().any(|it| it.rejects),
            rejects_early: entry.mode == Placement::Hop,
        }
    });
    let start = [
        &report::ETHER_TYPE.to_be_bytes()[..],
        &[report::VERSION],
        &manifest.report.build.to_be_bytes(),
    ];
    Checker {
        marker: marker(manifest),
        report_start: start.concat(),
        statements: statements.collect(),
        events,
        properties: properties.collect(),
        max_hops: manifest.max_hops as usize,
        meter: format!("{}report_limit", manifest.prefix),
        sensors: linked.setups.iter().map(|it| sensors(linked, manifest, it.as_ref())).collect(),
    }
}

fn marker(manifest: &Manifest) -> Marker {
    match (&manifest.int, manifest.stamp) {
        (None, Some(stamp)) => {
            let stamps = stamp.forms().flat_map(|it| [it.value, it.exempt]);
            let starts = stamp
                .forms()
                .map(|it| if it.encapsulation() == Encapsulation::Tag { TAG_START } else { 0 });
            let without_type = stamp.of_ipv4().map(|_| TAG_START..STAMP_AT);
            Marker::EtherType {
                ether_type: manifest.ether_type,
                report_type: report::ETHER_TYPE,
                stamps: stamps.chain(stamp.of_ipv4()).collect(),
                stamp_bits: stamp.bits as usize,
                places: starts.map(|at| at..at).chain(without_type).collect(),
            }
        }
        (int, _) => {
            let domain = int.as_ref().map(|it| &it.domain);
            let mtu = domain.and_then(|it| it.mtu).unwrap_or(u16::MAX.into());
            let longest = mtu.saturating_sub(manifest.telemetry_bytes as u32);
            Marker::Int { port: domain.map_or(0, |it| it.port), longest }
        }
    }
}

/// The first is any fault.
fn events(cx: &Context, project: &Project) -> Vec<Event> {
    let mut events = vec![Event::Fault];
    for (property, monitor) in project.monitors.iter().enumerate() {
        let mut alike = indexmap::IndexMap::<_, Vec<AlertId>>::new();
        for (at, alert) in monitor.alerts.iter().enumerate() {
            let key = (alert.rejects, cx.sources.line(alert.span), &alert.message);
            alike.entry(key).or_default().push(AlertId(at));
        }
        events.extend(alike.into_iter().map(|(key, alerts)| Event::Alerts {
            property,
            alerts,
            rejects: key.0,
        }));
        events.push(Event::Overflow { property });
    }
    events
}

fn tells_of(cx: &Context, project: &Project, statement: &Statement, event: &Event) -> bool {
    let monitor = event.property().map(|at| &project.monitors[at]);
    let Some(monitor) = monitor.filter(|it| statement.property.as_ref() == Some(&it.name)) else {
        return false;
    };
    let Event::Alerts { alerts, rejects, .. } = event else {
        return matches!(statement.kind, Kind::Overflow | Kind::Unknown);
    };
    let alert = &monitor.alerts[alerts[0].0];
    statement.kind == if *rejects { Kind::Reject } else { Kind::Report }
        && statement.message == alert.message
        && statement.place.as_ref().is_some_and(|it| it.line == cx.sources.line(alert.span))
}

/// A register that is not found here is no sensor to the proof, whose claims then come out unknown.
fn sensors(
    project: &Project,
    manifest: &Manifest,
    setup: Option<&Setup>,
) -> FxHashMap<String, Sensor> {
    let (mut found, plain) =
        (FxHashMap::default(), |it: char| if it.is_ascii_alphanumeric() { it } else { '_' });
    let externs = setup.iter().flat_map(|it| &it.program.parsed.program.externs);
    for (property, monitor) in project.monitors.iter().enumerate() {
        for (at, sensor) in monitor.sensors.iter().enumerate() {
            let is_written_in_init = writes(&monitor.init, SensorId(at));
            let own = format!("{}_{}", monitor.name, sensor.name);
            let register =
                format!("{}{}", manifest.prefix, String::from_iter(own.chars().map(plain)));
            let (name, width) =
                (format!("{}.{}", monitor.name, sensor.name), sensor.ty.width() as usize);
            let paths = externs
                .clone()
                .map(|it| &it.path)
                .filter(|it| it.rsplit('.').next() == Some(&register));
            found.extend(paths.map(|path| {
                (path.clone(), Sensor { property, name: name.clone(), width, is_written_in_init })
            }));
        }
    }
    found
}

fn writes(statements: &[Stmt], wanted: SensorId) -> bool {
    statements.iter().any(|statement| match &statement.kind {
        StmtKind::WriteSensor { sensor, .. } => *sensor == wanted,
        StmtKind::If { then, otherwise, .. } => writes(then, wanted) || writes(otherwise, wanted),
        StmtKind::For { body, .. } => writes(body, wanted),
        _ => false,
    })
}
