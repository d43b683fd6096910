//! The running network, as a deployment reaches it from this machine.

use std::fs;
use std::sync::Arc;

use super::bmv2::WORK_FOLDER;
use super::control::Lock;
use super::xdp::sites_of_network;
use crate::backend::Manifest;
use crate::driver::deploy::selection::Selection;
use crate::driver::deploy::{Channel, ControlPlane, DeviceResult, Remote, Site};
use crate::project::Settings;
use crate::source::Diagnostic;

pub struct LiveNetwork;

impl ControlPlane for LiveNetwork {
    fn connect(&self, remote: &Remote, manifest: &Arc<Manifest>) -> DeviceResult<Box<dyn Channel>> {
        Ok(Box::new(Lock::new(remote.connect(manifest)?, Arc::clone(manifest))))
    }

    fn mtu_of(&self, interface: &str) -> Option<usize> {
        fs::read_to_string(format!("/sys/class/net/{interface}/mtu")).ok()?.trim().parse().ok()
    }
}

/// The chosen XDP hosts on this machine, with those of `tpc up`.
pub fn local_sites(
    selection: &Selection,
    settings: &Settings,
    manifest: &Manifest,
) -> Result<Vec<Site>, Diagnostic> {
    selection.sites(manifest, sites_of_network(&settings.output_folder().join(WORK_FOLDER)))
}
