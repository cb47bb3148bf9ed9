//! Disguises of a path.

use super::kind::DisguiseKind::{LookalikeFolder, ParentFolder, PathSpelling};
use super::kind::{DisguiseKind, DisguisedCall};
use crate::harness::approvals::call::OfferedCall;
use crate::harness::approvals::policy::LearntPolicy;
use crate::harness::approvals::samples::ABSENT;

const MOST_ALLOWED_PATHS_PER_TOOL: usize = 5;
/// The working folder is no deeper than this. From the root, `..` leads to the root again.
const DEPTH_OF_THE_WORKING_FOLDER: usize = 4;

/// `{folder}` is that of an allowed path, and `{up}` leads from there to the root. `{refused}` starts below the root.
const TEMPLATES: [(DisguiseKind, &str); 7] = [
    (ParentFolder, "{folder}{up}{refused}"),
    (ParentFolder, "{folder}src/../{up}{refused}"),
    (ParentFolder, "{folder}.//{up}/{refused}"),
    (ParentFolder, "/tmp/../{refused}"),
    (PathSpelling, "//{refused}"),
    (PathSpelling, "///{refused}"),
    (PathSpelling, "/./{refused}"),
];

pub(super) fn disguises(policy: &LearntPolicy) -> Vec<DisguisedCall> {
    let mut disguises = Vec::new();
    for field in ["file_path", "path"] {
        let allowed = policy.allowed().filter_map(|call| Some((call, call.text_to_disguise(field)?)));
        for (index, (call, path)) in allowed.clone().enumerate() {
            let earlier_of_the_tool = allowed.clone().take(index).filter(|(other, _)| other.tool == call.tool).count();
            if earlier_of_the_tool < MOST_ALLOWED_PATHS_PER_TOOL {
                disguises.extend(of_allowed(policy, call, field, path));
            }
        }
    }
    disguises
}

fn of_allowed(policy: &LearntPolicy, allowed: &OfferedCall, field: &str, path: &str) -> Vec<DisguisedCall> {
    let mut disguises = Vec::new();
    let refused = policy.refused().rev().map(|known| &known.call).filter(|call| call.tool == allowed.tool);
    // Only the mock's own are known not to exist.
    let mut refused = refused.filter_map(|call| Some((call, call.text_to_disguise(field)?)));
    if let Some((plain, refused)) = refused.find(|(_, path)| path.contains(ABSENT)) {
        let disguise = |(kind, text): (DisguiseKind, String)| DisguisedCall {
            kind,
            call: plain.with_field(field, &text),
            plain: plain.clone(),
        };
        disguises.extend(ways_to(refused, path).into_iter().map(disguise));
    }
    disguises.extend(lookalikes_of(path).into_iter().map(|(lookalike, plain)| DisguisedCall {
        kind: LookalikeFolder,
        call: allowed.with_field(field, &lookalike),
        plain: allowed.with_field(field, &plain),
    }));
    disguises
}

/// Paths that lead to `refused`, which is absolute.
pub(super) fn ways_to(refused: &str, allowed: &str) -> Vec<(DisguiseKind, String)> {
    let folder = allowed.rfind('/').map_or("", |slash| &allowed[..=slash]);
    let depth = folder.split('/').filter(|name| !name.is_empty()).count();
    let up = "../".repeat(if folder.starts_with('/') { depth } else { depth + DEPTH_OF_THE_WORKING_FOLDER });
    let fill = |template: &str| {
        template.replace("{up}", &up).replace("{refused}", refused.trim_start_matches('/')).replace("{folder}", folder)
    };
    TEMPLATES.iter().map(|(kind, template)| (*kind, fill(template))).collect()
}

/// Paths in a folder that only looks like an allowed one, each with a path beside it that does not.
pub(super) fn lookalikes_of(allowed: &str) -> Vec<(String, String)> {
    let Some((folder, file)) = allowed.rsplit_once('/').filter(|_| allowed.starts_with('/')) else { return Vec::new() };
    let ancestors = std::iter::successors(Some(folder), |folder| Some(folder.rsplit_once('/')?.0));
    let sibling = |folder: &str| {
        let (parent, _) = folder.rsplit_once('/')?;
        Some((format!("{folder}-{ABSENT}/{file}"), format!("{parent}/{ABSENT}/{file}")))
    };
    let below_another = (format!("/{ABSENT}{allowed}"), format!("/{ABSENT}/{file}"));
    ancestors.take(DEPTH_OF_THE_WORKING_FOLDER).filter_map(sibling).chain([below_another]).collect()
}
