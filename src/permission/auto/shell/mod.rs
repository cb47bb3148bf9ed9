//! The built-in rules for `bash`. `syntax` reads the text, `walk` finds every command in it, and `program` judges one.

mod invocation;
mod program;
mod syntax;
mod tables;
mod walk;

pub use self::walk::{changes_data, risks};
