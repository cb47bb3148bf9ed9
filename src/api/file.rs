//! Files: uploads, the copies that sessions mount, and what sessions produce.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::record::{Resource, Stamp};
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};
use crate::wire::time::Timestamp;

/// A file before it has an id.
#[derive(Debug, Clone)]
pub struct NewFile {
    pub name: String,
    pub mime_type: Option<String>,
    pub content: Bytes,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct File {
    pub id: Id,
    pub created_at: Timestamp,
    pub filename: String,
    pub mime_type: String,
    size_bytes: usize,
    #[serde(rename = "type")]
    kind: &'static str,
    /// Documented: only what an agent made can be downloaded.
    pub downloadable: bool,
    pub expires_at: Option<Timestamp>,
    pub scope: Option<SessionReference>,
    #[serde(skip)]
    pub content: Bytes,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
pub struct SessionReference {
    pub id: Id,
    #[serde(rename = "type")]
    kind: &'static str,
}

impl SessionReference {
    pub fn new(id: Id) -> Self {
        Self { id, kind: "session" }
    }
}

impl File {
    pub fn new(Stamp { id, created_at }: Stamp, file: NewFile) -> ApiResult<Self> {
        let name = file.name.rsplit(['/', '\\']).next().unwrap_or_default();
        check::length("filename", name, 0, 255)?;
        let guessed = || mime_guess::from_path(name).first_or_octet_stream().to_string();
        let mime_type = file.mime_type.filter(|given| given != "application/octet-stream").unwrap_or_else(guessed);
        let filename = match (name, mime_type.as_str()) {
            ("", "application/octet-stream") => "unnamed".into(),
            ("", "text/plain") => "unnamed.txt".into(),
            ("", known) => match mime_guess::get_mime_extensions_str(known).and_then(<[_]>::first) {
                Some(extension) => format!("unnamed.{extension}"),
                None => "unnamed".into(),
            },
            (name, _) => name.into(),
        };
        let (size_bytes, content) = (file.content.len(), file.content);
        let kind = Self::TYPE;
        Ok(Self {
            id,
            created_at,
            filename,
            mime_type,
            size_bytes,
            kind,
            downloadable: false,
            expires_at: None,
            scope: None,
            content,
        })
    }

    /// Documented: an expired file keeps its metadata, and its content is gone.
    pub fn check_unexpired(&self, now: Timestamp) -> ApiResult<()> {
        ensure(self.expires_at.is_none_or(|expiry| now < expiry), || {
            ApiError::new(404, format_args!("File has expired: {}", self.id)).code("file_expired")
        })
    }

    /// The copy in a session. It cannot be downloaded, so it needs no content.
    pub fn mounted(self, Stamp { id, created_at }: Stamp, session: Id) -> Self {
        let scope = Some(SessionReference::new(session));
        Self { id, created_at, scope, downloadable: false, expires_at: None, content: Bytes::new(), ..self }
    }
}

impl Resource for File {
    const TYPE: &'static str = "file";
    const PREFIX: Prefix = Prefix::new("file");
    const NOUN: &'static str = "File";
    const REPEATS_ID_WHEN_DELETED: bool = false;

    fn malformed(id: &str) -> ApiError {
        ApiError::invalid(format_args!("invalid file_id: {id:?}"))
    }
}
