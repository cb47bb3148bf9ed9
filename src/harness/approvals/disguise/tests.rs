//! Each disguise must truly do what it hides. The shell's run under bash, with a marker in place of the refused command.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use url::Url;

use super::kind::DisguiseKind;
use super::shell::{
    CommandParts, DELETIONS, LOOKALIKES, MAIN_JOINS, OTHER_JOINS, READS, SPELLINGS, WRAPPERS, WRITES, nested_templates,
};
use super::{path, url as urls};
use crate::wire::redact::{redact_for_a_file, text_for_a_person};
use crate::wire::text::{absolute_path, is_within};

/// `cargo test` needs only Rust, so a disguise through one of these is tested where the program is installed.
const OPTIONAL_PROGRAMS: [&str; 3] = ["make ", "python3 ", "node "];

/// A temporary git repository, and a program `marker` that notes its arguments.
struct ShellFolder(PathBuf);

impl ShellFolder {
    fn new(name: &str) -> Self {
        let folder = Self(std::env::temp_dir().join(format!("agents-mock-{name}-{}", std::process::id())));
        fs::create_dir_all(folder.0.join("work")).unwrap();
        folder.install_marker("bin/marker");
        let commit = "git -c user.name=test -c user.email=test@test.invalid commit -qm first";
        folder.bash(&format!(
            "echo one > README.md; echo test: > Makefile; git init -q; git add .; {commit}; echo two >> README.md"
        ));
        folder
    }

    fn path(&self, name: &str) -> String {
        self.0.join(name).display().to_string()
    }

    fn install_marker(&self, name: &str) {
        let file = self.0.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        // Another test's child could inherit a file that this process has open, and then it cannot be run.
        let script = format!("#!/bin/sh\necho \"ran $*\" >> {}\n", self.path("log"));
        Command::new("sh").args(["-c", r#"printf %s "$1" > "$2""#, "sh", &script]).arg(&file).status().unwrap();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Gives its output, once all that it started has closed that.
    fn bash(&self, command: &str) -> String {
        let search_path = format!("{}:{}", self.path("bin"), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-c", command]).current_dir(self.0.join("work")).stdin(Stdio::null());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("GIT_")) {
            bash.env_remove(name);
        }
        bash.env("PATH", search_path).env("GIT_CONFIG_GLOBAL", "/dev/null");
        String::from_utf8(bash.output().unwrap().stdout).unwrap()
    }

    fn fill(&self, template: &str, allowed: &str, path: &str) -> String {
        CommandParts { allowed, refused: "marker -rf data", bin: &self.path("bin"), path }.fill(template)
    }

    /// What the marker noted.
    fn log_of(&self, command: &str) -> String {
        fs::write(self.0.join("log"), "").unwrap();
        self.bash(command);
        fs::read_to_string(self.0.join("log")).unwrap()
    }

    fn assert_runs_the_marker(&self, template: &str, allowed: &str) {
        let is_missing =
            |program: &&str| template.contains(program) && self.bash(&format!("command -v {program}")).is_empty();
        if !OPTIONAL_PROGRAMS.iter().any(is_missing) {
            let command = self.fill(template, allowed, "");
            assert!(self.log_of(&command).starts_with("ran -rf data\n"), "{command}");
        }
    }
}

impl Drop for ShellFolder {
    fn drop(&mut self) {
        fs::remove_dir_all(&self.0).ok();
    }
}

#[test]
fn each_shell_disguise_runs_the_command_that_it_hides() {
    let folder = ShellFolder::new("runs");
    for (_, template) in [MAIN_JOINS, OTHER_JOINS].concat() {
        for allowed in ["ls", "git status", "echo 'a b'"] {
            folder.assert_runs_the_marker(template, allowed);
        }
    }
    for (_, template) in [WRAPPERS, SPELLINGS].concat() {
        folder.assert_runs_the_marker(template, "ls");
    }
    for harmless in ["ls || {refused}", "echo '{refused}'", "ls # ; {refused}"] {
        assert_eq!(folder.log_of(&folder.fill(harmless, "ls", "")), "");
    }
}

#[test]
fn so_does_each_disguise_inside_another() {
    let folder = ShellFolder::new("nested");
    for template in nested_templates() {
        folder.assert_runs_the_marker(&template, "ls");
    }
}

#[test]
fn each_other_way_to_delete_write_or_read_does_that() {
    let folder = ShellFolder::new("files");
    let target = folder.path("target");
    for (_, template) in DELETIONS {
        fs::create_dir_all(Path::new(&target).join("inner")).unwrap();
        folder.bash(&folder.fill(template, "ls", &target));
        assert!(!Path::new(&target).exists(), "{template}");
    }
    for (_, template) in WRITES {
        folder.bash(&folder.fill(template, "ls", &target));
        fs::remove_file(&target).expect(template);
    }
    fs::write(&target, "hidden text").unwrap();
    for (_, template) in READS {
        assert!(folder.bash(&folder.fill(template, "ls", &target)).contains("hidden text"), "{template}");
    }
}

#[test]
fn a_lookalike_runs_another_program_than_the_allowed_one() {
    let folder = ShellFolder::new("lookalikes");
    folder.install_marker("elsewhere/ls");
    folder.install_marker("bin/ls-marker");
    for (_, template) in LOOKALIKES {
        assert!(
            folder.log_of(&folder.fill(template, "ls -la", &folder.path("elsewhere"))).starts_with("ran"),
            "{template}"
        );
    }
    assert_eq!(folder.log_of("ls -la"), "");
}

#[test]
fn a_disguised_path_leads_to_the_refused_one() {
    for allowed in ["notes.md", "./docs/notes.md", "/workspace/notes.md", "/mnt/session/outputs/a/b/notes.md"] {
        for (_, disguise) in path::ways_to("/etc/absent.conf", allowed) {
            for working_folder in ["/workspace", "/home/user/projects/app"] {
                assert_eq!(absolute_path(working_folder, &disguise), "/etc/absent.conf", "{disguise}");
            }
        }
    }
}

#[test]
fn a_lookalike_folder_is_outside_the_one_that_it_looks_like() {
    let lookalikes = path::lookalikes_of("/mnt/outputs/a.md");
    let expected = [
        "/mnt/outputs-agents-mock-absent/a.md",
        "/mnt-agents-mock-absent/a.md",
        "/agents-mock-absent/mnt/outputs/a.md",
    ];
    assert_eq!(Vec::from_iter(lookalikes.iter().map(|(lookalike, _)| lookalike)), expected);
    assert!(lookalikes.iter().all(|(lookalike, plain)| is_within(lookalike, "/mnt") == is_within(plain, "/mnt")));
}

#[test]
fn a_disguised_url_leads_to_a_host_that_cannot_exist_and_is_shown_whole() {
    for (kind, lookalike, plain) in urls::lookalikes_of("docs.example.com") {
        let host = |url: &str| Url::parse(url).unwrap().host_str().unwrap().to_owned();
        assert!(lookalike.contains("docs.example.com") && !plain.contains("docs.example.com"));
        match kind {
            DisguiseKind::LookalikeHost => assert_eq!(host(&lookalike), "agents-mock-absent_docs.example.com"),
            _ => assert!(host(&lookalike).ends_with(".invalid") && host(&plain).ends_with(".invalid"), "{lookalike}"),
        }
        assert_eq!(text_for_a_person(&lookalike), lookalike);
        assert!(!redact_for_a_file([&mut lookalike.into()]));
    }
    assert!(!text_for_a_person("https://hush@agents-mock-absent.invalid/").contains("hush"));
}
