//! How a front end learns the types of `%` paths, without knowing P4.

use num_bigint::BigInt;

use super::Scalar;

/// Knows the types of the forwarding program's headers and metadata.
pub trait FieldTypes {
    /// The type of `path`, written as in [`super::Field::path`]. `Ok(None)` means that there
    /// is no program to ask, so the type comes from an alias or from the use.
    fn type_of(&self, path: &str) -> Result<Option<Scalar>, FieldError>;

    /// The value of `NAME` or `Enum.MEMBER`, if the program has such a constant.
    fn constant(&self, _path: &str) -> Result<Option<Constant>, FieldError> {
        Ok(None)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Constant {
    Typed(u128, Scalar),
    /// One with no width.
    Number(BigInt),
}

/// Why a property cannot read a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FieldError {
    pub message: String,
    /// The path that was probably meant.
    pub suggestion: Option<String>,
}
