//! The TPC front end: source text to a [`Monitor`].

use crate::monitor::{Monitor, Scalar};
use crate::source::{Context, Diagnostic, FileId, Reported};

/// Knows the types of the forwarding program's headers and metadata.
pub trait FieldTypes {
    /// The type of `path`, written as in [`crate::monitor::Field::path`]. `Ok(None)` means that there
    /// is no program to ask, so the type comes from an alias or from the use.
    fn type_of(&self, path: &str) -> Result<Option<Scalar>, FieldError>;
}

/// Why a property cannot read a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldError {
    pub message: String,
    /// The path that was probably meant.
    pub suggestion: Option<String>,
}

/// For checking a property without a forwarding program.
pub struct NoProgram;

impl FieldTypes for NoProgram {
    fn type_of(&self, _path: &str) -> Result<Option<Scalar>, FieldError> {
        Ok(None)
    }
}

/// Checks the property in `file`, adding every error and warning to `cx`.
pub fn compile(
    cx: &mut Context,
    _file: FileId,
    name: &str,
    _fields: &dyn FieldTypes,
) -> Result<Monitor, Reported> {
    Err(cx.error(Diagnostic::error(format!("cannot compile `{name}`: there is no parser yet"))))
}
