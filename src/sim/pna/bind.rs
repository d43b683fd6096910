//! Gives each call of one of PNA's externs its meaning.

use crate::arch::hash::Hash;
use crate::arch::v1model::HashAlgorithm;
use crate::p4::typed::{ExternId, Program, TableId};
use crate::sim::device::refusal;
use crate::sim::externs::hash::HashInput;
use crate::sim::externs::{Charge, Primitive, Reading, Site};
use crate::sim::machine::code::ExternArgument;
use crate::source::Diagnostic;

/// Green, yellow and red in `PNA_MeterColor_t`.
const COLOURS: [u64; 3] = [1, 2, 0];

pub fn bind(site: Site) -> Result<Primitive, Diagnostic> {
    let (name, arguments) = (site.call.name.as_str(), &site.call.arguments[..]);
    let scalar = |argument| site.scalar(argument);
    let Some(object) = site.call.object else {
        return Ok(match (name, arguments) {
            ("send_to_port", [port]) => Primitive::Send { port: scalar(port)? },
            ("drop_packet", []) => Primitive::Drop,
            ("recirculate", []) => Primitive::Recirculate,
            ("mirror_packet", [slot, session]) => {
                Primitive::MirrorInSlot { slot: scalar(slot)?, session: scalar(session)? }
            }
            ("SelectByDirection", [direction, inward, outward]) => Primitive::Choose {
                by: scalar(direction)?,
                values: [scalar(inward)?, scalar(outward)?],
                to: site.result()?,
            },
            _ => return Err(site.unsupported()),
        });
    };
    let read = |reading| site.result().map(|to| Primitive::ReadSum { object, reading, to });
    let hash = |data: &ExternArgument, range| {
        let (hash, data) = (hash(site.program, object)?, HashInput::new(&data.leaves));
        Ok::<_, Diagnostic>(Primitive::Hash { hash, data, range, to: site.result()? })
    };
    Ok(match (site.kind(), name, arguments) {
        ("Register", "read", [index]) => site.load(object, Some(index))?,
        ("Register", "write", [index, value]) => site.store(object, Some(index), Some(value))?,
        ("Counter" | "DirectCounter", "count", [index @ .., bytes]) => Primitive::Count {
            cell: site.cell(object, index.first())?,
            charge: Charge::Given(scalar(bytes)?),
        },
        ("Meter", "dpdk_execute", [index, rest @ ..]) => meter(site, object, Some(index), rest)?,
        ("DirectMeter", "dpdk_execute", rest) => meter(site, object, None, rest)?,
        ("Hash", "get_hash", [data]) => hash(data, None)?,
        ("Hash", "get_hash", [base, data, count]) => {
            hash(data, Some([scalar(base)?, scalar(count)?]))?
        }
        ("InternetChecksum", "add" | "subtract", [data]) => {
            Primitive::Sum { object, data: data.leaves.clone(), subtracts: name == "subtract" }
        }
        ("InternetChecksum", "clear" | "set_state", value) => {
            Primitive::SetSum { object, from: value.first().map(scalar).transpose()? }
        }
        ("InternetChecksum", "get", []) => read(Reading::Complement)?,
        ("InternetChecksum", "get_state", []) => read(Reading::Value)?,
        _ => return Err(site.unsupported()),
    })
}

fn meter(
    site: Site,
    object: ExternId,
    index: Option<&ExternArgument>,
    rest: &[ExternArgument],
) -> Result<Primitive, Diagnostic> {
    let [before @ .., bytes] = rest else { return Err(site.unsupported()) };
    Ok(Primitive::Meter {
        cell: site.cell(object, index)?,
        charge: Charge::Given(site.scalar(bytes)?),
        before: before.first().map(|it| site.scalar(it)).transpose()?.map(|it| (it, COLOURS)),
        to: site.result()?,
        colours: COLOURS,
    })
}

/// That of an object whose constructor starts with an algorithm.
fn hash(program: &Program, id: ExternId) -> Result<Hash, Diagnostic> {
    let name = program[id].arguments.first().and_then(|it| program.member_in(it));
    Ok(match name.unwrap_or_default() {
        "IDENTITY" => Hash::Identity,
        "CRC16" | "CRC16_CUSTOM" => Hash::Standard(HashAlgorithm::Crc16),
        "CRC32" | "CRC32_CUSTOM" | "TARGET_DEFAULT" => Hash::Standard(HashAlgorithm::Crc32),
        "ONES_COMPLEMENT16" => Hash::Standard(HashAlgorithm::Csum16),
        other => {
            let title = format!("the simulator does not support the hash algorithm `{other}`");
            return Err(refusal(title, program.span(program[id].loc)));
        }
    })
}

pub fn selector(program: &Program, table: TableId) -> Result<Option<Hash>, Diagnostic> {
    let is_selector = |id: &ExternId| program.kind_of(*id) == "ActionSelector";
    program[table].implementation().filter(is_selector).map(|id| hash(program, id)).transpose()
}
