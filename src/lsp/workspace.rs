//! The open documents, and their projects. A project is read once, and again when a file of it changes.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lsp_types::{Location, Uri};

use super::text::{self, path_of, uri_of};
use crate::monitor::Monitor;
use crate::network::topology::Topology;
use crate::project::{Input, Overrides, PROJECT_FILE, Program, Project, Settings, properties};
use crate::source::{
    Context, Diagnostic, FileId, Loader, Reported, Severity, Sources, Span, read_text,
};

pub struct Document {
    pub text: String,
    pub version: i32,
    /// The identity of its file.
    path: PathBuf,
}

pub struct Workspace<'a> {
    pub documents: BTreeMap<Uri, Document>,
    disk: &'a dyn Loader,
    version: &'a dyn Fn(&Path) -> u64,
    /// By `tpc.toml`.
    projects: HashMap<PathBuf, Rc<Surroundings>>,
    /// Each file that has been looked for since this was last emptied, and its version then.
    seen: RefCell<BTreeMap<PathBuf, u64>>,
}

/// A project without its properties.
#[derive(Default)]
pub struct Surroundings {
    pub sources: Sources,
    pub file: Option<PathBuf>,
    pub settings: Option<Settings>,
    /// As much of it as can be read.
    pub project: Option<Project>,
    /// The first thing that is wrong with it.
    pub error: Option<Diagnostic>,
    versions: BTreeMap<PathBuf, u64>,
}

/// A text with its line ends as [`Sources`] has them, so that spans fit it.
#[derive(Clone)]
pub struct File {
    pub id: FileId,
    pub path: PathBuf,
    pub text: String,
}

/// One document, and all that it can see.
pub struct View<'a> {
    pub workspace: &'a Workspace<'a>,
    pub around: Rc<Surroundings>,
    pub file: File,
}

impl File {
    pub fn new(path: PathBuf, text: &str) -> File {
        let mut sources = Sources::default();
        let id = sources.add("", text);
        File { id, path, text: sources.text(id).to_owned() }
    }
}

impl<'a> Workspace<'a> {
    pub fn new(disk: &'a dyn Loader, version: &'a dyn Fn(&Path) -> u64) -> Self {
        let (documents, projects, seen) = Default::default();
        Workspace { documents, disk, version, projects, seen }
    }

    pub fn edit(&mut self, uri: &Uri, version: i32, text: String) {
        let unsaved = || PathBuf::from(format!("{}.tpc", uri.as_str().replace(['/', '.'], "-")));
        let path = path_of(uri).map_or_else(unsaved, |it| self.disk.identity(&it));
        self.documents.insert(uri.clone(), Document { text, version, path });
    }

    pub fn view(&mut self, uri: &Uri) -> Option<View<'_>> {
        let document = self.documents.get(uri)?;
        let file = File::new(document.path.clone(), &document.text);
        // By the name that the editor uses, since a link may bring a property into a project.
        let named = path_of(uri).unwrap_or_default();
        let mut candidates = named.ancestors().skip(1).map(|it| it.join(PROJECT_FILE));
        let around = candidates.find(|it| self.disk.is_file(it)).map(|it| self.surroundings(it));
        Some(View { workspace: self, around: around.unwrap_or_default(), file })
    }

    fn surroundings(&mut self, file: PathBuf) -> Rc<Surroundings> {
        let is_current = |known: &&Rc<Surroundings>| {
            known.versions.iter().all(|(path, version)| (self.version)(path) == *version)
        };
        if let Some(known) = self.projects.get(&file).filter(is_current) {
            return Rc::clone(known);
        }
        self.seen.take();
        let mut cx = Context::default();
        let settings = Settings::resolve(&mut cx, self, Overrides::of(&file)).ok();
        let project = settings.clone().and_then(|it| self.load(&mut cx, it));
        let error = cx.diagnostics.into_iter().find(|it| it.severity == Severity::Error);
        let (sources, versions) = (cx.sources, self.seen.take());
        let read = Rc::new(Surroundings {
            sources,
            file: Some(file.clone()),
            settings,
            project,
            error,
            versions,
        });
        self.projects.insert(file, Rc::clone(&read));
        read
    }

    /// Wrong values or entries should not cost the user the program's fields.
    fn load(&self, cx: &mut Context, mut settings: Settings) -> Option<Project> {
        (settings.properties, settings.rollout) = Default::default();
        let leave_out: [fn(&mut Settings); 4] = [
            |_| {},
            |it| it.values = None,
            |it| (it.topology, it.entries, it.unread) = Default::default(),
            |it| it.p4 = None,
        ];
        leave_out.into_iter().find_map(|change| {
            change(&mut settings);
            Project::load(cx, self, settings.clone()).ok()
        })
    }

    fn document(&self, path: &Path) -> Option<(&Uri, &Document)> {
        let identity = self.disk.identity(path);
        self.documents.iter().find(|it| it.1.path == identity)
    }

    fn note(&self, path: &Path) {
        self.seen.borrow_mut().entry(path.to_owned()).or_insert_with(|| (self.version)(path));
    }
}

/// What the editor holds stands in for what is saved.
impl Loader for Workspace<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(path);
        self.document(path)
            .map_or_else(|| self.disk.read(path), |it| Ok(it.1.text.clone().into_bytes()))
    }

    fn is_file(&self, path: &Path) -> bool {
        self.note(path);
        self.disk.is_file(path) || self.document(path).is_some()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.disk.is_folder(path)
    }

    fn entries(&self, folder: &Path) -> Vec<PathBuf> {
        self.disk.entries(folder)
    }

    fn identity(&self, path: &Path) -> PathBuf {
        self.disk.identity(path)
    }
}

impl View<'_> {
    pub fn programs(&self) -> &[Rc<Program>] {
        self.around.project.as_ref().map_or(&[], |it| &it.programs)
    }

    pub fn topology(&self) -> Option<&Topology> {
        self.around.project.as_ref().map(|it| &it.topology).filter(|it| !it.is_unspecified())
    }

    pub fn context(&self) -> Context {
        Context { sources: self.around.sources.clone(), ..Context::default() }
    }

    /// The properties in the document, as `loader` has it.
    pub fn compile(&self, cx: &mut Context, loader: &dyn Loader) -> Result<Vec<Monitor>, Reported> {
        let (inputs, none) = ([Input::given(self.file.path.clone())], Topology::unspecified());
        properties::load(cx, loader, &inputs, self.programs(), self.topology().unwrap_or(&none))
    }

    pub fn read(&self, path: &Path) -> Option<File> {
        Some(File::new(self.workspace.identity(path), &read_text(self.workspace, path).ok()?))
    }

    /// The project's properties, and whatever else the editor has open in its folder.
    pub fn neighbours(&self) -> Vec<PathBuf> {
        let settings = self.around.settings.iter();
        let listed =
            settings.flat_map(|it| &it.properties).map(|it| self.workspace.identity(&it.path));
        let home =
            self.around.file.as_ref().unwrap_or(&self.file.path).parent().unwrap_or(Path::new(""));
        let (home, open) = (self.workspace.identity(home), self.workspace.documents.values());
        let open = open.map(|it| it.path.clone()).filter(|it| it.starts_with(&home));
        listed.chain(open).chain(self.workspace.list(&home, "tpc")).collect()
    }

    /// An open file goes by the name that the editor gave it. The library has no file.
    pub fn uri(&self, path: &Path) -> Option<Uri> {
        match self.workspace.document(path) {
            Some((uri, _)) => Some(uri.clone()),
            None => uri_of(&self.workspace.identity(path)).filter(|_| self.workspace.is_file(path)),
        }
    }

    pub fn location(&self, sources: &Sources, span: Span) -> Option<Location> {
        let uri = self.uri(Path::new(sources.name(span.file)))?;
        Some(text::location(uri, sources.text(span.file), &span.range()))
    }

    pub fn is_own(&self, sources: &Sources, span: Span) -> bool {
        Path::new(sources.name(span.file)) == self.file.path
    }
}
