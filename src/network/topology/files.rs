//! Finding the files that a topology names.

use std::path::{Component, Path, PathBuf};

use super::NamedPath;
use crate::network::document::{Checked, Node};
use crate::source::Loader;

pub struct Files<'a> {
    pub loader: &'a dyn Loader,
    /// The topology's folder, and the one above it.
    folders: [PathBuf; 2],
    project_program: Option<&'a Path>,
}

impl<'a> Files<'a> {
    pub fn new(loader: &'a dyn Loader, topology: &Path, project_program: Option<&'a Path>) -> Self {
        let folder = topology.parent().unwrap_or(Path::new(""));
        let above = match (folder.components().next_back(), folder.parent()) {
            (Some(Component::Normal(_)), Some(parent)) => parent.to_owned(),
            _ => folder.join(".."),
        };
        Files { loader, folders: [folder.to_owned(), above], project_program }
    }

    pub fn has_project_program(&self) -> bool {
        self.project_program.is_some()
    }

    /// A file that is absent is an error only for a command that goes on to read it.
    pub fn path(&self, node: &Node) -> Checked<NamedPath> {
        let written = node.path()?;
        let path = self.find(Path::new(&written)).unwrap_or_else(|| self.folders[0].join(written));
        Ok(NamedPath { path, span: node.span })
    }

    /// The source of a program, which may be named by what it compiles to. None if it is the
    /// project's own.
    pub fn program(&self, node: &Node) -> Checked<Option<NamedPath>> {
        let written = node.path()?;
        let Some(stem) = written.strip_suffix(".json") else { return self.path(node).map(Some) };
        let beside = PathBuf::from(format!("{}.p4", stem.trim_end_matches(".p4")));
        let name = Path::new(beside.file_name().unwrap_or_default());
        if self.project_program.is_some_and(|own| own.file_name() == name.file_name()) {
            return Ok(None);
        }
        let above_build = beside.parent().and_then(Path::parent).map(|folder| folder.join(name));
        let beside_project = self.project_program.map(|own| own.with_file_name(name));
        let found = above_build
            .and_then(|path| self.find(&path))
            .or_else(|| self.find(name))
            .or_else(|| beside_project.filter(|path| self.loader.is_file(path)))
            .or_else(|| self.find(&beside));
        match found {
            Some(path) => Ok(Some(NamedPath { path, span: node.span })),
            None => Err(node
                .error(format!("cannot find `{}`, the source of this program", name.display()))
                .hint("name the `.p4` file here")),
        }
    }

    fn find(&self, written: &Path) -> Option<PathBuf> {
        self.folders
            .iter()
            .map(|folder| folder.join(written))
            .find(|path| self.loader.is_file(path))
    }
}
