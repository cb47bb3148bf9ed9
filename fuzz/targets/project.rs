#![no_main]
libfuzzer_sys::fuzz_target!(|text: &str| agents_mock::fuzzing::project(text));
