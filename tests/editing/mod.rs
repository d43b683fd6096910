//! The formatter, the language server and the files for editors.

mod editors;
mod format;
mod server;

pub fn trials() -> Vec<libtest_mimic::Trial> {
    [editors::trials(), format::trials(), server::trials()].into_iter().flatten().collect()
}
