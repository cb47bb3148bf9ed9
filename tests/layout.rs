//! Imports point down the table in `docs/architecture.md`, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each may import only those after it.
const LAYERS: [&str; 16] = [
    "fuzzing",
    "cli",
    "server",
    "http",
    "harness",
    "inspector",
    "workspace",
    "findings",
    "transcript",
    "project",
    "gate",
    "engine",
    "model",
    "permission",
    "api",
    "wire",
];

/// A module's path below the crate, such as `["engine", "turn"]`.
type Module = Vec<String>;
type Imports = BTreeMap<Module, BTreeSet<Module>>;

#[test]
fn imports_point_down() {
    let layer = |module: &Module| {
        let name = module.first().expect("import from the module itself, not from the crate's root");
        LAYERS.iter().position(|layer| layer == name).unwrap_or_else(|| panic!("{name} has no place in LAYERS"))
    };
    for (module, imported) in imports_of_crate().iter().filter(|(module, _)| !module.is_empty()) {
        for target in imported {
            assert!(layer(module) <= layer(target), "{} imports {}", module.join("::"), target.join("::"));
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert_eq!(find_circle(&imports_of_crate()), None);
}

#[test]
fn a_circle_through_a_re_export_is_found() {
    let file = |path: &str, source: &str| (path.split('/').map(String::from).collect(), source.to_owned());
    let files = BTreeMap::from([
        file("a", "mod b; mod c; pub use self::{b::B, c::{C, D as E}};"),
        file("a/b", "use super::c::C;"),
        file("a/c", "fn c() { crate::a::B::new(); }"),
    ]);
    assert_eq!(find_circle(&imports(&files)).unwrap(), "a -> a::b -> a::c -> a");
}

fn imports_of_crate() -> Imports {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for path in rust_files(&root).into_iter().filter(|path| !path.ends_with("main.rs")) {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let names = relative.iter().map(|name| name.to_str().unwrap().to_owned());
        files.insert(
            names.filter(|name| name != "mod" && name != "lib").collect(),
            std::fs::read_to_string(path).unwrap(),
        );
    }
    imports(&files)
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// For each file, the other files that its paths lead to.
fn imports(files: &BTreeMap<Module, String>) -> Imports {
    let comment = Regex::new(r"(?m)^\s*//.*$").unwrap();
    let path = Regex::new(r"use ((?:crate|super|self)::[^;]+);|\b((?:crate|super)(?:::\w+)+)").unwrap();
    let mut imports = Imports::new();
    for (module, source) in files {
        let code = comment.replace_all(source.split("#[cfg(test)]\nmod tests {").next().unwrap(), "");
        let paths = path.captures_iter(&code).flat_map(|found| expand(found.get(1).or(found.get(2)).unwrap().as_str()));
        let targets = paths.map(|path| file_of(&path, module, files)).filter(|target| target != module);
        imports.insert(module.clone(), targets.collect());
    }
    imports
}

/// `a::{b, c::{d, e}}` becomes `a::b`, `a::c::d` and `a::c::e`.
fn expand(tree: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut prefixes = vec![String::new()];
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let name = piece.trim_end_matches(['{', '}', ',']).split_whitespace().next().unwrap_or_default();
        let path = format!("{}{name}", prefixes.last().unwrap());
        if piece.ends_with('{') {
            prefixes.push(path);
        } else if !name.is_empty() {
            paths.push(path);
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn file_of(path: &str, from: &Module, files: &BTreeMap<Module, String>) -> Module {
    let mut module = from.clone();
    for segment in path.split("::") {
        match segment {
            "crate" => module.clear(),
            "super" => module.truncate(module.len() - 1),
            "self" => {}
            name => module.push(name.into()),
        }
    }
    while !files.contains_key(&module) {
        module.pop();
    }
    module
}

fn find_circle(imports: &Imports) -> Option<String> {
    let mut cleared = BTreeSet::new();
    imports.keys().find_map(|module| visit(module, imports, &mut Vec::new(), &mut cleared))
}

fn visit<'a>(
    module: &'a Module,
    imports: &'a Imports,
    trail: &mut Vec<&'a Module>,
    cleared: &mut BTreeSet<&'a Module>,
) -> Option<String> {
    if let Some(start) = trail.iter().position(|earlier| *earlier == module) {
        let circle: Vec<String> = trail[start..].iter().chain([&module]).map(|module| module.join("::")).collect();
        return Some(circle.join(" -> "));
    }
    if cleared.contains(module) {
        return None;
    }
    trail.push(module);
    let circle = imports[module].iter().find_map(|target| visit(target, imports, trail, cleared));
    trail.pop();
    cleared.insert(module);
    circle
}
