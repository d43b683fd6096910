//! Where there is no Linux, nothing can be opened or loaded, so these types have no values.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use super::Site;
use crate::backend::xdp::{Entries, Settings};
use crate::host::control::DeviceResult;

const NEEDS_LINUX: &str = "XDP needs Linux";

pub fn sites_of_network(_: &Path) -> Vec<Site> {
    Vec::new()
}

macro_rules! without_values {
    ($type:ident { $(fn $name:ident($($parameter:ty),*) -> $result:ty;)* }) => {
        impl $type {
            $(pub fn $name(&self, $(_: $parameter),*) -> $result { match self.never {} })*
        }
    };
}

pub struct Interface {
    never: Infallible,
}

impl Interface {
    pub fn open(_: &Site) -> DeviceResult<Interface> {
        Err(NEEDS_LINUX.to_owned())
    }
}

without_values!(Interface {
    fn claim_reports() -> DeviceResult<Interface>;
    fn identity() -> (u64, String);
    fn mtu() -> DeviceResult<usize>;
    fn program() -> DeviceResult<Option<u32>>;
    fn checker() -> DeviceResult<Option<Checker>>;
    fn swap(Option<&Checker>, Option<&Checker>) -> DeviceResult<()>;
});

pub struct Program {
    never: Infallible,
}

impl Program {
    pub fn load(_: &[u8], _: &Entries) -> DeviceResult<Program> {
        Err(NEEDS_LINUX.to_owned())
    }
}

without_values!(Program {
    fn checker() -> DeviceResult<Checker>;
    fn run(&[u8]) -> DeviceResult<super::Run>;
});

pub struct Checker {
    pub id: u32,
    never: Infallible,
}

without_values!(Checker {
    fn settings() -> DeviceResult<Settings>;
    fn set_settings(&Settings) -> DeviceResult<()>;
    fn counts() -> DeviceResult<Vec<u64>>;
    fn take_over_counts(&[u64]) -> DeviceResult<()>;
    fn reports() -> DeviceResult<Ring>;
});

pub struct Ring {
    never: Infallible,
}

without_values!(Ring {
    fn lost() -> u64;
    fn wait(Duration) -> ();
});

impl Iterator for Ring {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        match self.never {}
    }
}
