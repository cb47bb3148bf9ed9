//! The parts of a path.

use std::path::{Component, Path, PathBuf};

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// In lower case.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn is_markdown(path: &Path) -> bool {
    matches!(extension(path).as_str(), "md" | "markdown")
}

pub fn is_yaml_or_json(path: &Path) -> bool {
    matches!(extension(path).as_str(), "yaml" | "yml" | "json")
}

/// The name of the folder that the path lies in, even if the path does not spell it out.
pub fn folder_name(path: &Path) -> String {
    absolute(path).parent().map(file_name).unwrap_or_default()
}

/// `.` for a bare name.
pub fn folder_of(file: &Path) -> PathBuf {
    file.with_file_name(".").components().collect()
}

/// With no `.` or `..`.
pub fn absolute(path: &Path) -> PathBuf {
    tidy(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

/// Drops each `.`, and each `..` with the name before it.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir && tidied.file_name().is_some() {
            tidied.pop();
        } else {
            tidied.push(component);
        }
    }
    tidied
}

/// Where a path leads that is written in `file`. As in `ant`, `link/..` is dropped, wherever the link leads.
pub fn beside(file: &Path, written: &str) -> PathBuf {
    file.with_file_name(tidy(Path::new(written))).components().collect()
}

/// The same for every path to one file. A link under another name counts as a file of its own.
pub fn identity_of(path: &Path) -> PathBuf {
    let real = path.canonicalize().unwrap_or_else(|_| absolute(path));
    match path.file_name().filter(|name| Some(*name) != real.file_name()) {
        Some(other_name) => real.join(other_name),
        None => real,
    }
}

/// The way from `folder` to `path`, the same on every system.
pub fn relative(folder: &Path, path: &Path) -> String {
    let (folder, path) = (absolute(folder), absolute(path));
    let shared = folder.components().zip(path.components()).take_while(|(one, other)| one == other).count();
    let up = folder.components().skip(shared).map(|_| "..".into());
    let down = path.components().skip(shared).map(|name| name.as_os_str().to_string_lossy());
    up.chain(down).collect::<Vec<_>>().join("/")
}

/// In name order.
pub fn entries(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let paths = listed.read_dir()?.map(|entry| Ok(folder.join(entry?.file_name())));
    let mut paths = paths.collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
