//! What the two networks carry from link to link, for a proof about paths of any length.

use super::frames::{Contents, Form};
use super::lockstep::Lockstep;
use super::state::{holds_back, is_never};
use super::twin::Twin;
use crate::verify::logic::Bit;
use crate::verify::property::Trace;
use crate::verify::walk::{Inductive, Shaped};

impl Inductive for Lockstep<'_> {
    fn shapes(&self, when: Bit, mut twin: Twin) -> Option<Vec<Shaped<Twin>>> {
        let logic = &self.symbolic.logic;
        for &reported in &twin.marks.reported {
            let held_back = holds_back(self.symbolic, &self.build.checker.meter, reported);
            twin.marks.held_back = logic.or(twin.marks.held_back, held_back);
        }
        let dropped = !logic.any(twin.forms.iter().map(|it| it.when));
        let cases = twin.forms.iter().map(|it| (it.when, Some(it))).chain([(dropped, None)]);
        let cases = cases.map(|it| (logic.and(when, it.0), it.1)).filter(|it| logic.may(it.0));
        let shaped = cases.map(|(when, form)| {
            let mut shape = Trace::shape(&twin.traces);
            if let Some(form) = form {
                let Contents::Added { at, telemetry } = &form.contents else { return None };
                shape.extend([at.start, at.end, telemetry.len()]);
            }
            let forms = Vec::from_iter(form.map(|it| Form { when: Bit::TRUE, ..it.clone() }));
            Some(Shaped { when, shape, state: Twin { forms, ..twin.clone() } })
        });
        shaped.collect()
    }

    fn bits(twin: &mut Twin) -> Vec<&mut Bit> {
        let mut bits = Vec::from_iter(twin.traces.iter_mut().flat_map(Trace::bits_mut));
        bits.extend(twin.marks.bits_mut());
        for Form { contents, is_truncated, .. } in &mut twin.forms {
            bits.push(is_truncated);
            if let Contents::Added { telemetry, .. } = contents {
                bits.extend(telemetry);
            }
        }
        bits
    }

    fn is_never(&self, bit: Bit) -> bool {
        is_never(self.symbolic, bit)
    }

    fn assign(&self, when: Bit, twin: &mut Twin) {
        twin.marks.bits_mut().for_each(|mark| *mark = self.symbolic.logic.and(when, *mark));
    }
}
