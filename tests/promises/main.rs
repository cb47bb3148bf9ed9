//! Programs written against earlier releases. See the README in this folder.

#[path = "../support/mod.rs"]
mod support;

#[path = "0.1/mod.rs"]
mod release_0_1;
#[path = "4f3a658/mod.rs"]
mod release_4f3a658;
