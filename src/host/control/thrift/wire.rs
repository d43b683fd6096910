//! Thrift calls, with arguments and results as trees of numbered fields.

use std::io::{BufReader, BufWriter};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier,
    TMessageIdentifier, TMessageType, TOutputProtocol, TStructIdentifier, TType,
};

use crate::host::control::{DeviceResult, silence};
use crate::network::topology::control::Address;

const MAX_DEPTH: usize = 16;

/// Few enough for the sockets' buffers, so that neither side waits for the other to read.
const MAX_UNANSWERED: usize = 128;

#[derive(Debug, Clone)]
pub enum Value {
    Bool(bool),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Bytes(Vec<u8>),
    List(TType, Vec<Value>),
    Struct(Vec<(i16, Value)>),
    /// A field that is missing, or of a type that is never needed.
    Absent,
}

impl Value {
    pub fn text(text: &str) -> Value {
        Value::Bytes(text.as_bytes().to_vec())
    }

    /// A struct whose fields are numbered from 1.
    pub fn fields(values: impl IntoIterator<Item = Value>) -> Value {
        Value::Struct((1..).zip(values).collect())
    }

    pub fn field(&self, id: i16) -> &Value {
        let Value::Struct(fields) = self else { return &Value::Absent };
        fields.iter().find(|(own, _)| *own == id).map_or(&Value::Absent, |(_, value)| value)
    }

    pub fn items(&self) -> &[Value] {
        if let Value::List(_, items) = self { items } else { &[] }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Value::Bytes(bytes) = self { bytes } else { &[] }
    }

    pub fn number<T: TryFrom<i64>>(&self) -> Option<T> {
        match *self {
            Value::I32(number) => i64::from(number).try_into().ok(),
            Value::I64(number) => number.try_into().ok(),
            _ => None,
        }
    }

    /// A struct as it would be sent.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        // Writing to memory cannot fail.
        let _ = self.write(&mut TBinaryOutputProtocol::new(&mut bytes, true));
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Value> {
        Value::read(&mut TBinaryInputProtocol::new(bytes, true), TType::Struct, 0).ok()
    }

    fn kind(&self) -> TType {
        match self {
            Value::Bool(_) => TType::Bool,
            Value::I16(_) => TType::I16,
            Value::I32(_) => TType::I32,
            Value::I64(_) => TType::I64,
            Value::Double(_) => TType::Double,
            Value::Bytes(_) => TType::String,
            Value::List(..) => TType::List,
            Value::Struct(_) => TType::Struct,
            Value::Absent => TType::Void,
        }
    }

    fn write(&self, out: &mut impl TOutputProtocol) -> thrift::Result<()> {
        match self {
            Value::Bool(flag) => out.write_bool(*flag),
            Value::I16(number) => out.write_i16(*number),
            Value::I32(number) => out.write_i32(*number),
            Value::I64(number) => out.write_i64(*number),
            Value::Double(number) => out.write_double(*number),
            Value::Bytes(bytes) => out.write_bytes(bytes),
            Value::List(kind, items) => {
                out.write_list_begin(&TListIdentifier::new(*kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))?;
                out.write_list_end()
            }
            Value::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (id, value) in fields.iter().filter(|(_, it)| it.kind() != TType::Void) {
                    out.write_field_begin(&TFieldIdentifier::new("", value.kind(), *id))?;
                    value.write(out)?;
                    out.write_field_end()?;
                }
                out.write_field_stop()?;
                out.write_struct_end()
            }
            Value::Absent => Ok(()),
        }
    }

    fn read(input: &mut impl TInputProtocol, kind: TType, depth: usize) -> thrift::Result<Value> {
        Ok(match kind {
            TType::Bool => Value::Bool(input.read_bool()?),
            TType::I16 => Value::I16(input.read_i16()?),
            TType::I32 => Value::I32(input.read_i32()?),
            TType::I64 => Value::I64(input.read_i64()?),
            TType::Double => Value::Double(input.read_double()?),
            TType::String => Value::Bytes(input.read_bytes()?),
            TType::List if depth < MAX_DEPTH => {
                let list = input.read_list_begin()?;
                let items =
                    (0..list.size).map(|_| Value::read(input, list.element_type, depth + 1));
                let items = items.collect::<Result<_, _>>()?;
                input.read_list_end()?;
                Value::List(list.element_type, items)
            }
            TType::Struct if depth < MAX_DEPTH => {
                input.read_struct_begin()?;
                let mut fields = Vec::new();
                loop {
                    let field = input.read_field_begin()?;
                    if field.field_type == TType::Stop {
                        break;
                    }
                    let value = Value::read(input, field.field_type, depth + 1)?;
                    fields.push((field.id.unwrap_or_default(), value));
                    input.read_field_end()?;
                }
                input.read_struct_end()?;
                Value::Struct(fields)
            }
            other => input.skip(other).map(|()| Value::Absent)?,
        })
    }
}

pub struct Wire {
    input: TBinaryInputProtocol<BufReader<TcpStream>>,
    output: TBinaryOutputProtocol<BufWriter<TcpStream>>,
    timeout: Duration,
}

impl Wire {
    pub fn connect(address: &Address, timeout: Duration) -> DeviceResult<Wire> {
        let open = || {
            let mut stream = Err(std::io::ErrorKind::AddrNotAvailable.into());
            for candidate in (address.host.as_str(), address.port).to_socket_addrs()? {
                stream = stream.or_else(|_| TcpStream::connect_timeout(&candidate, timeout));
            }
            let stream = stream?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(timeout))?;
            stream.set_write_timeout(Some(timeout))?;
            let input = TBinaryInputProtocol::new(BufReader::new(stream.try_clone()?), true);
            let output = TBinaryOutputProtocol::new(BufWriter::new(stream), true);
            std::io::Result::Ok(Wire { input, output, timeout })
        };
        open().map_err(|cause| cause.to_string())
    }

    /// Calls `SERVICE:METHOD`. The inner error is the code of the exception that it threw.
    pub fn call(
        &mut self,
        method: &str,
        arguments: Vec<Value>,
    ) -> DeviceResult<Result<Value, i32>> {
        let mut replies = self.call_each(method, [arguments].into_iter())?;
        Ok(replies.pop().unwrap_or(Ok(Value::Absent)))
    }

    /// Calls it with each list of arguments, and does not wait for one answer to ask the next.
    pub fn call_each(
        &mut self,
        method: &str,
        calls: impl Iterator<Item = Vec<Value>>,
    ) -> DeviceResult<Vec<Result<Value, i32>>> {
        let (mut calls, mut replies) = (calls.peekable(), Vec::new());
        while calls.peek().is_some() {
            let started = Instant::now();
            let batch = self.exchange(method, calls.by_ref().take(MAX_UNANSWERED));
            replies.extend(batch.map_err(|it| self.explain(it, started))?.into_iter().map(outcome));
        }
        Ok(replies)
    }

    fn explain(&self, error: thrift::Error, started: Instant) -> String {
        match error {
            thrift::Error::Transport(_) if started.elapsed() >= self.timeout => {
                silence(self.timeout)
            }
            thrift::Error::Transport(cause) => format!("the connection broke: {}", cause.message),
            thrift::Error::Application(cause) => {
                format!("it is not simple_switch: {}", cause.message)
            }
            _ => "its answer is not Thrift".to_owned(),
        }
    }

    fn exchange(
        &mut self,
        method: &str,
        calls: impl Iterator<Item = Vec<Value>>,
    ) -> thrift::Result<Vec<Value>> {
        let (heading, mut count) = (TMessageIdentifier::new(method, TMessageType::Call, 0), 0);
        for arguments in calls {
            self.output.write_message_begin(&heading)?;
            Value::fields(arguments).write(&mut self.output)?;
            self.output.write_message_end()?;
            count += 1;
        }
        self.output.flush()?;
        (0..count).map(|_| self.receive()).collect()
    }

    fn receive(&mut self) -> thrift::Result<Value> {
        if self.input.read_message_begin()?.message_type == TMessageType::Exception {
            let cause = thrift::Error::read_application_error_from_in_protocol(&mut self.input)?;
            return Err(thrift::Error::Application(cause));
        }
        let reply = Value::read(&mut self.input, TType::Struct, 0)?;
        self.input.read_message_end().map(|()| reply)
    }
}

fn outcome(reply: Value) -> Result<Value, i32> {
    let Value::Struct(mut fields) = reply else { return Ok(Value::Absent) };
    match fields.pop() {
        None => Ok(Value::Absent),
        Some((0, result)) => Ok(result),
        Some((_, exception)) => Err(exception.field(1).number().unwrap_or_default()),
    }
}
