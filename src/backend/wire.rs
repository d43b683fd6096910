//! How one build's telemetry is framed, on every kind of link.

use serde_json::{Value, json};

use super::interface::Framing;
use super::stamp::{CLASSES, Class, SAVED_TYPE_BYTES, Stamp};
use super::templates::merged;
use super::{Encapsulation, Request};
use crate::place::{Plan, fingerprint};

#[derive(Debug, Clone, Copy)]
pub struct Wire {
    pub encapsulation: Encapsulation,
    pub ether_type: u16,
    pub fabric: Stamp,
    /// Present if some host has a checker.
    pub hand_off: Option<Stamp>,
}

impl Wire {
    pub fn new(plan: &Plan, framing: &Framing) -> Wire {
        let Framing { request, encapsulation, saving, .. } = *framing;
        let (fingerprint, previous) = (fingerprint(&plan.space, &plan.machine), request.previous);
        // A program that looks ahead for other EtherTypes cannot read the same tags.
        let special = framing.special_types.into_iter().flatten();
        let fingerprint = special.fold(fingerprint, |all, (value, mask)| {
            all.rotate_left(5) ^ (u32::from(mask) << 16 | u32::from(value))
        });
        let earlier = previous.and_then(|it| it.stamp);
        let handed_earlier = previous.and_then(|it| it.hand_off.as_ref()?.stamp);
        Wire {
            encapsulation,
            ether_type: request.ether_type,
            fabric: Stamp::for_fabric(&plan.machine, fingerprint, encapsulation, saving, earlier)
                .avoiding(request.taken_stamps),
            hand_off: (plan.host.as_ref())
                .map(|host| Stamp::for_hand_off(host, fingerprint, encapsulation, handed_earlier)),
        }
    }

    pub fn is_tag(&self) -> bool {
        self.encapsulation == Encapsulation::Tag
    }

    /// What the templates of every switch share.
    pub fn context(&self, request: &Request) -> Value {
        let stamps = request
            .bridge
            .map_or(vec![self.fabric], |it| it.sides.iter().map(|it| it.stamp).collect());
        json!({
            "own_tags": stamp_cases(&stamps, Stamp::as_tag),
            "usual_tag": self.fabric.as_tag().map(|it| merged([&it.context(), &json!({ "bytes": it.bytes })])),
            "tag": self.is_tag(),
            "ether_type": format!("{:#06X}", self.ether_type),
            "telemetry_bytes": self.fabric.bytes,
            "unsaved_bytes": self.fabric.bytes - if self.is_tag() { SAVED_TYPE_BYTES } else { 0 },
            "stamp": self.fabric.context(),
            "stamp_classes": Vec::from_iter(CLASSES.into_iter().flat_map(Class::contexts)),
        })
    }
}

/// For the templates of parsers: each stamp that one of `sides` may send in some `form`, as 16 bits and
/// their mask. Sides of one length share their mark of a controller's packet.
pub fn stamp_cases(sides: &[Stamp], form: fn(&Stamp) -> Option<Stamp>) -> Vec<Value> {
    let (mut cases, mut marks) = (Vec::new(), Vec::new());
    for (side, own) in (1..).zip(sides) {
        let Some(stamp) = form(own) else { continue };
        let is_known = marks.contains(&(stamp.bits, stamp.exempt));
        marks.push((stamp.bits, stamp.exempt));
        for is_exempt in [false, true].into_iter().filter(|it| !(*it && is_known)) {
            let [sent, held] = [&stamp, own].map(|it| if is_exempt { it.exempt } else { it.value });
            let [value, mask] =
                [sent, u16::MAX].map(|it| format!("{:#06X}", it << (16 - stamp.bits)));
            cases.push(json!({
                "value": value,
                "mask": mask,
                "side": side,
                "is_exempt": is_exempt,
                "number": side + if is_exempt { sides.len() } else { 0 },
                "held": held,
                "bytes": stamp.bytes,
                "is_long": stamp.bits == 16,
            }));
        }
    }
    cases
}
