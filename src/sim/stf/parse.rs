//! The text of an STF file: one statement a line, and `#` before a comment.

use num_bigint::BigUint;

use crate::network::entries::{Command, MeterRate};
use crate::network::topology::{MAX_PORT, Port};
use crate::source::{Context, Diagnostic, FileId, Reported, Span};

const MAX_ERRORS: usize = 50;
const MAX_DIGITS: usize = 1 << 16;

/// Statements that change nothing that a packet can show.
const IGNORED: [&str; 9] = [
    "wait",
    "no_packet",
    "check_counter",
    "counter_read",
    "counter_write",
    "counter_reset",
    "register_read",
    "meter_get_rates",
    "mirroring_get",
];

pub struct Script {
    pub(super) statements: Vec<(Statement, Span)>,
}

pub(super) enum Statement {
    Packet(Port, Vec<u8>),
    Expect(Port, Expectation),
    Control(Control),
}

pub(super) struct Expectation {
    /// Hexadecimal digits, each absent where any will do.
    pub digits: Vec<Option<u8>>,
    /// Whether the packet must end where they do.
    pub is_whole: bool,
}

/// Names are as written, and may leave out their first parts.
pub(super) enum Control {
    Add { table: String, priority: Option<u32>, keys: Vec<(String, Key)>, action: Call },
    SetDefault { table: String, action: Call },
    RemoveAll,
    Command(Command),
}

pub(super) struct Call {
    pub name: String,
    pub arguments: Vec<(String, BigUint)>,
}

pub(super) struct Key {
    pub value: BigUint,
    /// The bits of the digits that are not `*`; absent for a decimal number.
    pub mask: Option<BigUint>,
    /// After a `/`.
    pub length: Option<u32>,
}

pub fn parse(context: &mut Context, file: FileId) -> Result<Script, Reported> {
    let (mut statements, mut errors, mut start) = (Vec::new(), Vec::new(), 0);
    for line in context.sources.text(file).split_inclusive('\n') {
        let text = line.split('#').next().unwrap_or_default().trim_end();
        let span =
            Span::new(file, start + text.len() - text.trim_start().len()..start + text.len());
        start += line.len();
        match statement(text.trim_start()) {
            Ok(statement) => statements.extend(statement.map(|it| (it, span))),
            Err(error) => errors.push(error.at(span, "")),
        }
        if errors.len() == MAX_ERRORS {
            break;
        }
    }
    let mut result = Ok(Script { statements });
    for error in errors {
        result = Err(context.error(error));
    }
    result
}

type Parsed<T> = Result<T, Diagnostic>;

fn expected(what: &str, found: &str) -> Diagnostic {
    let shown: String = found.chars().take(40).collect();
    Diagnostic::error(match found {
        "" => format!("expected {what}"),
        _ => format!("expected {what}, found `{shown}`"),
    })
}

/// The words of a line. A `:` joins its neighbours, spaces or not.
fn words(text: &str) -> Vec<String> {
    let joined = text.split(':').map(str::trim).collect::<Vec<_>>().join(":");
    let words = joined.split(|c: char| c.is_whitespace() || c == ',').filter(|it| !it.is_empty());
    words.map(String::from).collect()
}

fn statement(text: &str) -> Parsed<Option<Statement>> {
    let (keyword, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let keyword = keyword.to_lowercase();
    Ok(Some(match keyword.as_str() {
        "" => return Ok(None),
        ignored if IGNORED.contains(&ignored) => return Ok(None),
        "packet" | "expect" => frame(rest.trim_start(), keyword == "expect")?,
        "add" | "setdefault" => Statement::Control(entry(rest, keyword == "add")?),
        "remove" if rest.trim().eq_ignore_ascii_case("all") => {
            Statement::Control(Control::RemoveAll)
        }
        _ => Statement::Control(Control::Command(command(&keyword, &words(rest))?)),
    }))
}

fn frame(text: &str, is_expected: bool) -> Parsed<Statement> {
    let (number, data) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let whole = data.strip_suffix('$').filter(|_| is_expected);
    let digit = |symbol: char| match symbol.to_digit(16) {
        None if !(is_expected && symbol == '*') => {
            Err(expected("a hexadecimal digit", &symbol.to_string()))
        }
        digit => Ok(digit.map(|digit| digit as u8)),
    };
    let symbols = whole.unwrap_or(data).chars().filter(|symbol| !symbol.is_whitespace());
    let digits = symbols.map(digit).collect::<Parsed<Vec<_>>>()?;
    if is_expected {
        return Ok(Statement::Expect(
            port(number)?,
            Expectation { digits, is_whole: whole.is_some() },
        ));
    }
    let (pairs, []) = digits.as_chunks() else {
        return Err(Diagnostic::error("this packet has an odd number of digits"));
    };
    let bytes = pairs.iter().map(|[high, low]| high.unwrap_or(0) << 4 | low.unwrap_or(0));
    Ok(Statement::Packet(port(number)?, bytes.collect()))
}

/// `TABLE [PRIORITY] KEY:VALUE... ACTION(NAME:VALUE, ...) [= ALIAS]`
fn entry(text: &str, has_keys: bool) -> Parsed<Control> {
    let parts = text.split_once('(').and_then(|(head, tail)| Some((head, tail.split_once(')')?)));
    let Some((head, (arguments, after))) = parts else {
        return Err(expected("an action with its arguments in brackets", ""));
    };
    if !after.is_empty() && !after.trim_start().starts_with('=') {
        return Err(expected("the end of the line", after.trim()));
    }
    let head = words(head);
    let [table, middle @ .., name] = &head[..] else {
        return Err(expected("a table and an action", ""));
    };
    let table = table.clone();
    let action = Call { name: name.clone(), arguments: named(&words(arguments), number)? };
    let (priority, keys) = match middle {
        [] if !has_keys => return Ok(Control::SetDefault { table, action }),
        [extra, ..] if !has_keys => return Err(expected("an action", extra)),
        [first, keys @ ..] if !first.contains(':') => (Some(small(first)?), keys),
        keys => (None, keys),
    };
    Ok(Control::Add { table, priority, keys: named(keys, key)?, action })
}

fn named<T>(words: &[String], value: fn(&str) -> Parsed<T>) -> Parsed<Vec<(String, T)>> {
    let pair = |word: &String| match word.rsplit_once(':') {
        Some((name, text)) => Ok((name.to_owned(), value(text)?)),
        None => Err(expected("`NAME:VALUE`", word)),
    };
    words.iter().map(pair).collect()
}

fn radix(text: &str) -> (u32, &str) {
    match text.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ => (10, text),
    }
}

fn number(text: &str) -> Parsed<BigUint> {
    let (radix, digits) = radix(text);
    let value =
        (digits.len() <= MAX_DIGITS).then(|| BigUint::parse_bytes(digits.as_bytes(), radix));
    value.flatten().ok_or_else(|| expected("a number", text))
}

fn small<T: TryFrom<BigUint>>(text: &str) -> Parsed<T> {
    T::try_from(number(text)?).map_err(|_| expected("a smaller number", text))
}

fn port(text: &str) -> Parsed<Port> {
    let port = small(text).ok().filter(|&port| port <= MAX_PORT + 1);
    port.ok_or_else(|| expected("a port", text))
}

fn key(text: &str) -> Parsed<Key> {
    let (text, length) = match text.split_once('/') {
        Some((text, length)) => (text, Some(small(length)?)),
        None => (text, None),
    };
    let (radix, digits) = radix(text);
    if radix == 10 {
        return Ok(Key { value: number(text)?, mask: None, length });
    }
    let value = number(&text.replace('*', "0"))?;
    let mask: Vec<u8> =
        digits.bytes().map(|it| if it == b'*' { 0 } else { radix as u8 - 1 }).collect();
    Ok(Key { value, mask: BigUint::from_radix_be(&mask, radix), length })
}

fn rates(words: &[String]) -> Parsed<Vec<MeterRate>> {
    let rate = |word: &String| {
        let (rate, burst) = word.split_once(':')?;
        let rate = rate.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 0.0)?;
        Some(MeterRate { rate, burst: small(burst).ok()? })
    };
    words.iter().map(|word| rate(word).ok_or_else(|| expected("`RATE:BURST`", word))).collect()
}

fn command(keyword: &str, words: &[String]) -> Parsed<Command> {
    const KNOWN: [&str; 13] = [
        "packet",
        "expect",
        "add",
        "setdefault",
        "mirroring_add",
        "mirroring_add_mc",
        "mc_mgrp_create",
        "mc_node_create",
        "mc_node_associate",
        "register_write",
        "register_reset",
        "meter_set_rates",
        "meter_array_set_rates",
    ];
    Ok(match (keyword, words) {
        ("mirroring_add", [session, to]) => {
            Command::MirrorToPort { session: small(session)?, port: port(to)? }
        }
        ("mirroring_add_mc", [session, group]) => {
            Command::MirrorToGroup { session: small(session)?, group: small(group)? }
        }
        ("mc_mgrp_create", [group]) => Command::CreateMulticastGroup { group: small(group)? },
        ("mc_node_create", [rid, ports @ ..]) => Command::CreateMulticastNode {
            rid: small(rid)?,
            ports: ports.iter().map(|it| port(it)).collect::<Parsed<_>>()?,
        },
        ("mc_node_associate", [group, node]) => {
            Command::AssociateMulticastNode { group: small(group)?, node: small(node)? }
        }
        ("register_write", [register, index, value]) => Command::RegisterWrite {
            register: register.clone(),
            index: small(index)?,
            value: number(value)?,
        },
        ("register_reset", [register]) => Command::RegisterReset { register: register.clone() },
        ("meter_set_rates", [meter, index, rest @ ..]) => Command::MeterSetRates {
            meter: meter.clone(),
            index: Some(small(index)?),
            rates: rates(rest)?,
        },
        ("meter_array_set_rates", [meter, rest @ ..]) => {
            Command::MeterSetRates { meter: meter.clone(), index: None, rates: rates(rest)? }
        }
        _ if KNOWN.contains(&keyword) => {
            return Err(Diagnostic::error(format!(
                "`{keyword}` has the wrong number of arguments"
            )));
        }
        _ => return Err(expected("a statement", keyword).suggest(keyword, KNOWN)),
    })
}
