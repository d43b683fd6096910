//! The manifest as it is now, and the few before it, which switches may still be running.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::backend::{MANIFEST_VERSION, Manifest};
use crate::driver::deploy::Remote;
use crate::host::{Disk, builds, failure};
use crate::network::topology::Topology;
use crate::operate::{Flow, ResolvedReport, TopologyNames};
use crate::p4::typed::Program;
use crate::report::{Damage, Layout};
use crate::source::{Diagnostic, read_text};

const MAX_BUILDS: usize = 8;
/// The widest value, and the zeros before it that align it for a Tofino.
const MAX_FIELD_BITS: u32 = 128 + 7;

pub fn read_manifest(path: &Path) -> Result<Manifest, Diagnostic> {
    let unusable = |cause: String| {
        failure("read", path, cause).hint("`tpc compile` writes it, and `-o` names its folder")
    };
    let text = read_text(&Disk::default(), path).map_err(|cause| unusable(cause.to_string()))?;
    let manifest = Manifest::parse(&text).map_err(|it| unusable(it.to_string()))?;
    if manifest.version != MANIFEST_VERSION {
        return Err(unusable(format!("it has version {}", manifest.version)));
    }
    if !is_sound(&manifest) {
        return Err(unusable("its layout of reports is damaged".to_owned()));
    }
    Ok(manifest)
}

fn is_sound(manifest: &Manifest) -> bool {
    let mut values = manifest.report.statements.iter().flat_map(|statement| &statement.values);
    values.all(|it| {
        let has_fields =
            it.same_as.map_or(!it.fields.is_empty(), |id| manifest.report.locate(id).is_some());
        has_fields && it.fields.iter().all(|field| field.bits <= MAX_FIELD_BITS)
    })
}

/// Reads the project's topology again, with the switches that are to be watched.
pub type Reload = dyn Fn() -> Result<(Topology, Vec<Remote>), Diagnostic>;

pub struct KnownBuilds {
    path: PathBuf,
    topology: Topology,
    programs: HashMap<String, Arc<Program>>,
    version: Option<(SystemTime, u64)>,
    manifest: Arc<Manifest>,
    /// The newest first.
    builds: Vec<(Layout, TopologyNames)>,
}

impl KnownBuilds {
    pub fn open(
        path: PathBuf,
        topology: Topology,
        programs: HashMap<String, Arc<Program>>,
    ) -> Result<KnownBuilds, Diagnostic> {
        let (version, manifest) = (version_of(&path), Arc::new(read_manifest(&path)?));
        let mut library =
            KnownBuilds { version, path, topology, programs, manifest, builds: Vec::new() };
        library.learn(&Arc::clone(&library.manifest));
        Ok(library)
    }

    pub fn manifest(&self) -> &Arc<Manifest> {
        &self.manifest
    }

    /// Reads the manifest if it has changed, and says whether it has. One that cannot be read is an
    /// error, once.
    pub fn refresh(&mut self) -> Result<bool, Diagnostic> {
        let version = version_of(&self.path);
        if std::mem::replace(&mut self.version, version) == version {
            return Ok(false);
        }
        self.manifest = Arc::new(read_manifest(&self.path)?);
        self.learn(&Arc::clone(&self.manifest));
        Ok(true)
    }

    /// If the manifest has a switch that the topology lacks, takes the topology that `reload` gives.
    /// Returns the switches that this adds.
    pub fn admit_switches(&mut self, reload: &Reload) -> Result<Vec<Remote>, Diagnostic> {
        let is_known = |name: &str| self.topology.switches.iter().any(|it| it.name == name);
        if self.manifest.switches.keys().all(|name| is_known(name)) {
            return Ok(Vec::new());
        }
        let (topology, mut remotes) = reload()?;
        remotes.retain(|it| !is_known(&it.name));
        self.topology = topology;
        self.learn(&Arc::clone(&self.manifest));
        Ok(remotes)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn learn(&mut self, manifest: &Manifest) {
        let topology_names = TopologyNames::new(manifest, &self.topology);
        self.builds.retain(|(layout, _)| layout.build != manifest.report.build);
        self.builds.insert(0, (manifest.report.clone(), topology_names));
        self.builds.truncate(MAX_BUILDS);
    }

    /// Also gives the id of the build that made the report.
    pub fn decode(&mut self, frame: &[u8], time_ns: u64) -> Result<(ResolvedReport, u32), Damage> {
        let decoded = self.decode_known(frame, time_ns);
        // The folder also has the bridge of an upgrade, and builds from before this run began.
        let Err(Damage::OtherBuild(build)) = decoded else { return decoded };
        let stored = builds::load(self.folder(), build).ok().flatten();
        let Some(stored) = stored.filter(|it| is_sound(&it.manifest)) else { return decoded };
        self.learn(&stored.manifest);
        self.decode_known(frame, time_ns)
    }

    fn decode_known(&self, frame: &[u8], time_ns: u64) -> Result<(ResolvedReport, u32), Damage> {
        let mut damage = Damage::NotAReport;
        for (layout, topology_names) in &self.builds {
            match layout.decode(frame) {
                Err(other @ Damage::OtherBuild(_)) => damage = other,
                result => {
                    return result.map(|it| {
                        (self.dissected(topology_names.resolve(it, time_ns)), layout.build)
                    });
                }
            }
        }
        Err(damage)
    }

    /// With the headers that its switch's program declares.
    fn dissected(&self, resolved: ResolvedReport) -> ResolvedReport {
        // With no topology, one switch stands for all, and reports name none.
        let only = self.programs.values().next().filter(|_| self.topology.is_unspecified());
        match resolved.switch.as_ref().and_then(|it| self.programs.get(it)).or(only) {
            Some(program) => {
                ResolvedReport { flow: Flow::of(&resolved.report.frame, Some(program)), ..resolved }
            }
            None => resolved,
        }
    }
}

fn version_of(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
