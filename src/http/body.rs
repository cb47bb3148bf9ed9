//! Reads a request's body within limits of size and time.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::time::timeout;

use super::handling::BodyLimit;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::limits::{BODY_BYTES, DOCUMENT_BYTES, UPLOAD_BYTES};

const TIMEOUT: Duration = Duration::from_secs(30);
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);
const DISCARD_IDLE_TIMEOUT: Duration = Duration::from_millis(200);

pub async fn read(mut body: Body, limit: BodyLimit) -> ApiResult<Bytes> {
    let max_bytes = max_bytes(limit);
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(refuse_as_too_large(body, limit).await);
    }
    let Ok(collected) = timeout(TIMEOUT, Limited::new(&mut body, max_bytes).collect()).await else {
        return Err(ApiError::mock(400, format_args!("the body did not arrive within {} s", TIMEOUT.as_secs())));
    };
    match collected {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(refuse_as_too_large(body, limit).await),
        Err(_) => Err(ApiError::invalid("Failed to parse request body: the body is incomplete")),
    }
}

fn max_bytes(limit: BodyLimit) -> usize {
    match limit {
        BodyLimit::Service => BODY_BYTES,
        BodyLimit::Upload => UPLOAD_BYTES,
        BodyLimit::Document => DOCUMENT_BYTES,
    }
}

async fn refuse_as_too_large(mut body: Body, limit: BodyLimit) -> ApiError {
    // A client that is cut off while it writes reports a broken pipe, and never reads the refusal.
    let discard = async { while let Ok(Some(Ok(_))) = timeout(DISCARD_IDLE_TIMEOUT, body.frame()).await {} };
    timeout(DISCARD_TIMEOUT, discard).await.ok();
    let megabytes = max_bytes(limit) >> 20;
    match limit {
        BodyLimit::Service => ApiError::new(413, format_args!("Request exceeds the maximum size of {megabytes} MB")),
        BodyLimit::Upload | BodyLimit::Document => {
            ApiError::mock(413, format_args!("this route takes a body of at most {megabytes} MB"))
        }
    }
}
