//! Listing the packets that two networks treat differently.

mod hosts;
mod list;
pub mod report;

use std::path::{Path, PathBuf};

use self::hosts::Pairing;
use self::list::DifferenceFinder;
use self::report::Report;
use super::OutputFiles;
use super::proof::{ProofOptions, Subject};
use crate::packet::pcap::capture_of;
use crate::project::{Overrides, PathKind, Project, Settings};
use crate::source::{Context, Diagnostic, Loader, Reported};
use crate::verify::diff::{Comparison, bits_of};
use crate::verify::failures::Failures;
use crate::verify::walk::Net;

/// A project without its properties, and with only these assumptions.
pub fn load(
    cx: &mut Context,
    loader: &dyn Loader,
    path: &Path,
    assume: &[String],
) -> Result<Subject, Reported> {
    if PathKind::of(loader, path) != PathKind::Project {
        let error = Diagnostic::error(format!("`{}` is not a project", path.display()));
        return Err(cx.error(error.hint("name a folder with a tpc.toml")));
    }
    let mut settings = Settings::resolve(cx, loader, Overrides::of(path))?;
    (settings.properties, settings.rollout, settings.assume) = Default::default();
    let project = Project::load(cx, loader, settings)?;
    Subject::new(cx, loader, project, assume, None)
}

/// Compares the view with the physical network. Each difference comes with its witness's frame.
pub fn compare(
    cx: &mut Context,
    subjects: [&Subject; 2],
    options: &ProofOptions,
    ignored: &[String],
    max_classes: u32,
) -> Result<(Report, Vec<Vec<u8>>), Reported> {
    let [view, physical] = Failures::of(subjects.map(|it| &it.project.topology), options.failures);
    let switches = [
        subjects[0].switches(cx)?.under(cx, &subjects[0].project, view)?,
        subjects[1].switches(cx)?.under(cx, &subjects[1].project, physical)?,
    ];
    let (nets, symbolic) = (switches.each_ref().map(|it| it.net()), &options.symbolic());
    check_ignored(cx, &nets, ignored)?;
    let pairing = &Pairing::new(cx, symbolic, &nets)?;
    let sent =
        pairing.share(&nets[0], &subjects[0].traffic(cx, symbolic, &nets[0], &pairing.sender)?);
    let links = subjects[0].loop_links().max(subjects[1].loop_links());
    let comparison = &Comparison::new(symbolic, nets.each_ref(), &sent, links, ignored);
    DifferenceFinder { symbolic, subjects, pairing, comparison }.list(cx, max_classes)
}

/// A capture of each witness.
pub fn captures(folder: PathBuf, frames: &[Vec<u8>]) -> Result<OutputFiles, Diagnostic> {
    let files = frames
        .iter()
        .zip(1..)
        .map(|(it, at)| Ok((format!("difference-{at}.pcap"), capture_of(it)?)));
    let number =
        |name: &str| name.strip_prefix("difference-")?.strip_suffix(".pcap")?.parse::<u32>().ok();
    Ok(OutputFiles::new(folder, files.collect::<Result<_, _>>()?, move |name| {
        number(name).is_some()
    }))
}

fn check_ignored(cx: &mut Context, nets: &[Net; 2], ignored: &[String]) -> Result<(), Reported> {
    let models = nets.iter().flat_map(|net| net.switches.iter().flatten());
    match ignored
        .iter()
        .find(|path| models.clone().all(|(model, _)| bits_of(model, path).is_empty()))
    {
        Some(path) => Err(cx.error(Diagnostic::error(format!(
            "`{path}` is not a header or a header's field in either project"
        )))),
        None => Ok(()),
    }
}
