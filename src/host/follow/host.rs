//! Following one XDP host.
//!
//! The guard holds the checker open, so the kernel keeps it, with its statics and counts, when it comes
//! off its interface. Restoring it is attaching it again, and takes no compiler.

use crate::driver::deploy::{DeviceResult, Site};
use crate::host::xdp::{Checker, Interface};
use crate::source::{Diagnostic, printable};

pub struct HostGuard {
    pub site: Site,
    /// The last one that was seen on the interface.
    held: Option<Checker>,
    was_missing: bool,
}

impl HostGuard {
    pub fn start(site: &Site) -> Result<HostGuard, Diagnostic> {
        let mut guard = HostGuard { site: site.clone(), held: None, was_missing: false };
        guard.attend().map(|_| guard)
    }

    /// Looks at the interface once, and returns whether it has had to restore the checker.
    pub fn attend(&mut self) -> Result<bool, Diagnostic> {
        self.try_attend().map_err(|why| {
            let site = &self.site;
            Diagnostic::error(printable(&format!("cannot follow `{}`: {site}: {why}", site.host)))
        })
    }

    fn try_attend(&mut self) -> DeviceResult<bool> {
        let interface = Interface::open(&self.site)?;
        if self.hold(&interface)? {
            return Ok(false);
        }
        // `--detach` marks a checker just after it takes it off, so this waits for one more poll.
        if !std::mem::replace(&mut self.was_missing, true) {
            return Ok(false);
        }
        if self.held.as_ref().is_some_and(|it| it.settings().is_ok_and(|it| it.was_replaced())) {
            return Err("its new checker was gone before it could be held; \
                        unless `--detach` took that off, deploy again"
                .to_owned());
        }
        if !self.holds_one_in_use() {
            return Ok(false);
        }
        interface.swap(None, self.held.as_ref())?;
        self.was_missing = false;
        Ok(true)
    }

    /// Takes hold of a checker that has just been deployed. The next poll tells of any failure.
    pub fn adopt(&mut self) {
        let _ = Interface::open(&self.site).and_then(|interface| self.hold(&interface));
    }

    /// Returns whether the interface has a program.
    fn hold(&mut self, interface: &Interface) -> DeviceResult<bool> {
        let Some(id) = interface.program()? else { return Ok(false) };
        self.was_missing = false;
        if self.held.as_ref().is_none_or(|held| held.id != id) {
            self.held = interface.checker()?.or(self.held.take());
        }
        Ok(true)
    }

    fn holds_one_in_use(&self) -> bool {
        self.held.as_ref().is_some_and(|it| it.settings().is_ok_and(|it| it.version() != 0))
    }

    /// Whether it has no checker, and has not lost one.
    pub fn is_detached(&self) -> bool {
        let program = Interface::open(&self.site).and_then(|it| it.program());
        program == Ok(None) && !self.holds_one_in_use()
    }
}
