//! The formatter, the language server and the files for editors.

mod format;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    format::trials()
}
