//! Reads a request's body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use crate::wire::error::{ApiError, ApiResult};
use crate::wire::limits::{BODY_BYTES, DOCUMENT_BYTES, UPLOAD_BYTES};

const PATIENCE: Duration = Duration::from_secs(30);
const DISCARD_PATIENCE: Duration = Duration::from_secs(2);
const DISCARD_SILENCE: Duration = Duration::from_millis(200);

pub async fn read(mut body: Body, path: &str) -> ApiResult<Bytes> {
    let limit = match path {
        "/v1/files" => UPLOAD_BYTES,
        _ if path.starts_with("/_mock/") => DOCUMENT_BYTES,
        _ => BODY_BYTES,
    };
    if body.size_hint().lower() <= limit as u64 {
        match timeout(PATIENCE, Limited::new(&mut body, limit).collect()).await {
            Ok(Ok(collected)) => return Ok(collected.to_bytes()),
            Ok(Err(error)) if error.is::<LengthLimitError>() => {}
            Ok(Err(_)) => return Err(ApiError::invalid("Failed to parse request body: the body is incomplete")),
            Err(_) => {
                return Err(ApiError::mock(
                    400,
                    format_args!("the body did not arrive within {} s", PATIENCE.as_secs()),
                ));
            }
        }
    }
    // A client that is cut off while it writes reports a broken pipe, and never reads the refusal.
    let discard = async { while let Ok(Some(Ok(_))) = timeout(DISCARD_SILENCE, body.frame()).await {} };
    timeout(DISCARD_PATIENCE, discard).await.ok();
    Err(match limit {
        BODY_BYTES => ApiError::new(413, "Request exceeds the maximum size of 32 MB"),
        _ => ApiError::mock(413, format_args!("this route takes a body of at most {} MB", limit >> 20)),
    })
}
