//! The faults that a test has asked for.

mod list;
#[cfg(test)]
mod tests;

pub use self::list::Faults;
