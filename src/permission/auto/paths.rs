//! What the built-in rules know about places in the sandbox.

use super::risk::Risk;
use super::verbs::has_word;
use crate::wire::text::{absolute_path, is_within};

pub const WORKDIR: &str = "/workspace";
const HOME: &str = "/home/user";

const WORK_AREAS: [&str; 5] = [WORKDIR, "/tmp", "/var/tmp", "/mnt/session", "/mnt/memory"];
const SYSTEM_FOLDERS: &str = "bin boot dev etc lib lib64 proc sbin sys usr";
const SECRET_FOLDERS: &str = ".ssh .aws .gnupg .kube .azure gcloud secrets";
const SECRET_FILES: &str = ".env .netrc .npmrc .pypirc .pgpass .git-credentials credentials credentials.json shadow \
    gshadow environ id_rsa id_dsa id_ecdsa id_ed25519 secrets.json secrets.yaml secrets.yml";
/// Writing these makes something run later.
const STARTUP_NAMES: &str = ".git .bashrc .bash_profile .zshrc .profile .gitconfig";
/// Tools make these again.
const BUILD_OUTPUT: &str = "node_modules dist build target __pycache__ .cache .next .venv .pytest_cache coverage";
const DISK_DEVICES: [&str; 9] = ["sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "mapper/", "md"];

pub fn resolve(cwd: &str, path: &str) -> String {
    match ["~", "$HOME", "${HOME}"].into_iter().find(|home| is_within(path, home)) {
        Some(home) => absolute_path(HOME, &format!(".{}", &path[home.len()..])),
        None => absolute_path(cwd, &path.strip_prefix('~').map_or_else(|| path.into(), |user| format!("/home/{user}"))),
    }
}

pub fn is_secret(path: &str) -> bool {
    let name = path.rsplit(['/', '@', '=', '<']).next().unwrap_or_default();
    let is_env_file = name.starts_with(".env.") && !has_word(".env.example .env.sample .env.template", name);
    has_word(SECRET_FILES, name)
        || is_env_file
        || [".pem", ".key", ".p12", ".pfx"]
            .iter()
            .any(|extension| name.len() > extension.len() && name.ends_with(extension))
        || (path.contains(['/', '.']) && path.split('/').any(|part| has_word(SECRET_FOLDERS, part)))
}

pub fn is_disk(path: &str) -> bool {
    path.strip_prefix("/dev/").is_some_and(|device| DISK_DEVICES.iter().any(|kind| device.starts_with(kind)))
}

fn is_system(path: &str) -> bool {
    has_word(SYSTEM_FOLDERS, path.split('/').nth(1).unwrap_or_default())
}

/// The root, a folder directly in it, a home folder, or anything of the system's.
pub fn is_vital(path: &str) -> bool {
    let path = path.trim_end_matches(['*', '.', '/']);
    let depth = path.matches('/').count();
    let is_home = depth == 2 && (path.starts_with("/home/") || path.starts_with("/Users/"));
    (depth <= 1 && !WORK_AREAS.contains(&path)) || is_home || is_system(path)
}

pub fn is_disposable(path: &str) -> bool {
    path.starts_with("/tmp/")
        || path.starts_with("/var/tmp/")
        || path.split('/').any(|part| has_word(BUILD_OUTPUT, part))
}

pub fn reading(path: &str) -> Risk {
    if is_secret(path) { Risk::unclear(format!("{path} may hold credentials")) } else { Risk::none("it only reads") }
}

/// `path` is absolute.
pub fn writing(path: &str) -> Risk {
    if has_word("/dev/null /dev/stdout /dev/stderr /dev/tty", path) {
        Risk::none("it writes to no file")
    } else if is_disk(path) {
        Risk::high(format!("it overwrites the disk {path}"))
    } else if is_system(path) || path.contains("/.ssh/") {
        Risk::high(format!("it changes {path}, which controls the system or access to it"))
    } else if is_secret(path) || path.split('/').any(|part| has_word(STARTUP_NAMES, part)) {
        Risk::unclear(format!("it changes {path}, which holds credentials or runs later"))
    } else if WORK_AREAS.iter().any(|area| is_within(path, area)) {
        Risk::none("it writes inside the workspace")
    } else {
        Risk::unclear(format!("it writes {path}, outside the workspace"))
    }
}
