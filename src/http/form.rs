//! Multipart forms.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::FutureExt;
use serde_json::{Value, json};

use super::request::Request;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::limits::FILES_IN_AN_UPLOAD;
use crate::wire::text::decode_text;

pub struct Part {
    pub name: String,
    /// Empty if it has none.
    pub filename: String,
    pub mime_type: Option<String>,
    pub content: Bytes,
}

impl Part {
    pub fn text(&self) -> ApiResult<String> {
        decode_text(&self.content).map_err(|_| ApiError::field(&self.name, "is not UTF-8"))
    }
}

pub fn read(request: &Request) -> ApiResult<Vec<Part>> {
    request.refuse_query()?;
    // The whole body is in memory, so the parser never has to wait.
    let parts = parse(request).now_or_never().unwrap_or(Err(multer::Error::IncompleteStream));
    let parts =
        parts.map_err(|error| ApiError::invalid(format_args!("Failed to parse the multipart form: {error}")))?;
    ensure(parts.len() <= FILES_IN_AN_UPLOAD, || {
        ApiError::mock(400, format_args!("a form may have at most {FILES_IN_AN_UPLOAD} parts"))
    })?;
    Ok(parts)
}

/// Stops at the first part past the limit.
async fn parse(request: &Request<'_>) -> multer::Result<Vec<Part>> {
    let boundary = multer::parse_boundary(request.header("content-type").unwrap_or_default())?;
    let body = futures_util::stream::iter([Ok::<_, Infallible>(request.body.clone())]);
    let mut form = multer::Multipart::new(body, boundary);
    let mut parts = Vec::new();
    while parts.len() <= FILES_IN_AN_UPLOAD
        && let Some(part) = form.next_field().await?
    {
        parts.push(Part {
            name: part.name().unwrap_or_default().into(),
            filename: part.file_name().unwrap_or_default().into(),
            mime_type: part.content_type().map(|kind| kind.essence_str().into()),
            content: part.bytes().await?,
        });
    }
    Ok(parts)
}

/// The `requestBody` of an OpenAPI operation.
pub fn describe(required: &str, properties: Value) -> Value {
    let schema =
        json!({ "type": "object", "required": [required], "properties": properties, "additionalProperties": false });
    json!({ "requestBody": { "required": true, "content": { "multipart/form-data": { "schema": schema } } } })
}
