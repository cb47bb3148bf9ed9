//! Session resources: the files, repositories and memory stores mounted in a session.

use std::mem::discriminant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::memory::{MOUNT_ROOT, MemoryStore};
use crate::api::record::{Record, Resource, Stamp};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::shapes::{Secret, tagged};
use crate::wire::text::{absolute_path, is_within};
use crate::wire::time::Timestamp;

const UPLOADS: &str = "/mnt/session/uploads";
const WORKSPACE: &str = "/workspace";

tagged!(
    /// A deployment shows these as they were sent, less the token.
    #[derive(Serialize)]
    pub enum MountParams {
        File(FileMountParams),
        GithubRepository {
            url: String,
            #[serde(default, skip_serializing)]
            authorization_token: Option<Secret>,
            #[serde(skip_serializing_if = "Option::is_none")]
            checkout: Option<Checkout>,
            #[serde(skip_serializing_if = "Option::is_none")]
            mount_path: Option<String>,
        },
        MemoryStore {
            memory_store_id: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            access: Option<Access>,
            #[serde(skip_serializing_if = "Option::is_none")]
            instructions: Option<String>,
        },
    }
);

tagged!(
    /// Only a file can join a session that exists.
    pub enum MountAdd {
        File(FileMountParams),
    }
);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct FileMountParams {
    pub file_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mount_path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct MountUpdate {
    pub authorization_token: Secret,
}

tagged!(
    #[derive(Serialize)]
    pub enum Checkout {
        Branch { name: String },
        Commit { sha: String },
    }
);

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    ReadWrite,
    ReadOnly,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Mount {
    /// Its key in the session's list.
    #[serde(skip)]
    pub sequence: i64,
    #[serde(flatten)]
    pub source: MountSource,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum MountSource {
    File {
        #[serde(flatten)]
        place: Place,
        /// The session's own copy, not the upload.
        file_id: Id,
    },
    GithubRepository {
        #[serde(flatten)]
        place: Place,
        url: String,
        checkout: Option<Checkout>,
    },
    MemoryStore(MemoryMount),
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct MemoryMount {
    pub access: Access,
    description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    pub memory_store_id: String,
    pub mount_path: String,
    name: String,
    /// False for a store that the workspace never had. Its id then stands in for its name.
    #[serde(skip)]
    pub is_known: bool,
}

/// What a new mount refers to.
pub trait MountLookup {
    /// Takes an upload's id, and gives that of the session's copy.
    fn copy_file(&mut self, upload: &str) -> ApiResult<Id>;
    /// `None` for a store that the workspace never had.
    fn find_store(&mut self, id: &str) -> ApiResult<Option<Record<MemoryStore>>>;
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Place {
    pub id: Id,
    pub created_at: Timestamp,
    mount_path: String,
    pub updated_at: Timestamp,
}

impl Resource for Mount {
    const TYPE: &'static str = "session_resource";
    const PREFIX: Prefix = Prefix::new("sesrsc");
    const NOUN: &'static str = "Resource";

    fn malformed(id: &str) -> ApiError {
        Self::not_found(id)
    }
}

impl Mount {
    pub fn resolve(
        params: MountParams,
        stamp: Stamp,
        sequence: i64,
        earlier: &[Self],
        lookup: &mut impl MountLookup,
    ) -> ApiResult<Self> {
        let source = MountSource::resolve(params, stamp, earlier, lookup)?;
        let max = source.max_in_a_session();
        let alike = earlier.iter().filter(|other| discriminant(&other.source) == discriminant(&source));
        if alike.count() >= max {
            return Err(ApiError::invalid(format_args!("a session takes at most {max} such resources")));
        }
        let path = source.path();
        let mut other_paths = earlier.iter().map(|other| other.source.path());
        if let Some(other) = other_paths.find(|other| is_within(path, other) || is_within(other, path)) {
            return Err(ApiError::invalid(format_args!(
                "`mount_path` overlaps another resource: {other} and {path}; set distinct `mount_path` values"
            )));
        }
        Ok(Self { sequence, source })
    }

    pub fn position(mounts: &[Self], id: &str) -> ApiResult<usize> {
        let wanted = Self::parse_id(id)?;
        mounts.iter().position(|mount| mount.source.id() == Some(wanted)).ok_or_else(|| Self::not_found(id))
    }

    pub fn as_memory(&self) -> Option<&MemoryMount> {
        if let MountSource::MemoryStore(memory) = &self.source { Some(memory) } else { None }
    }
}

impl MountSource {
    fn resolve(params: MountParams, stamp: Stamp, earlier: &[Mount], lookup: &mut impl MountLookup) -> ApiResult<Self> {
        let Stamp { id, created_at } = stamp;
        let place = |mount_path| Place { id, created_at, mount_path, updated_at: created_at };
        match params {
            MountParams::File(FileMountParams { file_id, mount_path }) => {
                // Observed: `/uploads` is short for the whole root.
                let expand =
                    |path: String| if is_within(&path, "/uploads") { format!("/mnt/session{path}") } else { path };
                let place = place(rooted(UPLOADS, mount_path.map(expand), &file_id)?);
                Ok(Self::File { place, file_id: lookup.copy_file(&file_id)? })
            }
            MountParams::GithubRepository { url, checkout, mount_path, .. } => {
                let place = place(rooted(WORKSPACE, mount_path, repository_name(&url)?)?);
                Ok(Self::GithubRepository { place, url, checkout })
            }
            MountParams::MemoryStore { memory_store_id, access, instructions } => {
                check::length("memory_store_id", &memory_store_id, 1, 128)?;
                check::length("instructions", instructions.as_deref().unwrap_or_default(), 0, 4096)?;
                let mut mounted = earlier.iter().filter_map(Mount::as_memory);
                ensure(mounted.all(|other| other.memory_store_id != memory_store_id), || {
                    ApiError::field("memory_store_id", format_args!("{memory_store_id} is attached twice"))
                })?;
                let store = lookup.find_store(&memory_store_id)?;
                let slug = store.as_ref().map_or_else(|| memory_store_id.clone(), Record::slug);
                let (name, description) =
                    store.as_ref().map(|store| (&store.body.name, &store.body.description)).unzip();
                Ok(Self::MemoryStore(MemoryMount {
                    access: access.unwrap_or(Access::ReadWrite),
                    description: description.cloned().unwrap_or_default(),
                    instructions,
                    mount_path: free_memory_path(&slug, earlier),
                    name: name.unwrap_or(&memory_store_id).clone(),
                    is_known: store.is_some(),
                    memory_store_id,
                }))
            }
        }
    }

    fn max_in_a_session(&self) -> usize {
        match self {
            Self::File { .. } | Self::GithubRepository { .. } => 500,
            Self::MemoryStore(_) => 8,
        }
    }

    fn id(&self) -> Option<Id> {
        match self {
            Self::File { place, .. } | Self::GithubRepository { place, .. } => Some(place.id),
            Self::MemoryStore(_) => None,
        }
    }

    fn path(&self) -> &str {
        match self {
            Self::File { place, .. } | Self::GithubRepository { place, .. } => &place.mount_path,
            Self::MemoryStore(memory) => &memory.mount_path,
        }
    }
}

/// Observed: a second store of the same name gets `-2`.
fn free_memory_path(slug: &str, earlier: &[Mount]) -> String {
    let first = format!("{MOUNT_ROOT}/{slug}");
    let mut path = first.clone();
    let mut number = 1;
    while earlier.iter().any(|other| other.source.path() == path) {
        number += 1;
        path = format!("{first}-{number}");
    }
    path
}

/// Documented for files and observed for repositories: every path lands below `root`.
fn rooted(root: &str, given: Option<String>, default_name: &str) -> ApiResult<String> {
    let given = given.unwrap_or_default();
    check::length("mount_path", &given, 0, 4096)?;
    let clean = absolute_path(root, &given);
    ensure(given.starts_with('/') || is_within(&clean, root), || {
        ApiError::field("mount_path", format_args!("mount path {given:?} escapes {root}"))
    })?;
    Ok(match clean.as_str() {
        path if path == root || path == "/" => format!("{root}/{default_name}"),
        path if is_within(path, root) => clean,
        path => format!("{root}{path}"),
    })
}

fn repository_name(url: &str) -> ApiResult<&str> {
    let is_name = |part: &str| {
        part.contains(|c| c != '.') && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match url.strip_prefix("https://github.com/").and_then(|path| path.split_once('/')) {
        Some((owner, name)) if is_name(owner) && is_name(name) && !name.ends_with(".git") => Ok(name),
        _ => Err(ApiError::invalid(
            "Invalid `github_repository` resource: invalid github_repository url: must be \
             https://github.com/{owner}/{repo} with no .git suffix",
        )),
    }
}
