//! Reads a request's body within limits of size, time and memory.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http_body_util::BodyExt;
use tokio::time::timeout;

use super::handling::BodyLimit;
use crate::wire::cost;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::limits::{BODY_BYTES, DOCUMENT_BYTES, UPLOAD_BYTES};
use crate::workspace::Meter;

const TIMEOUT: Duration = Duration::from_secs(30);
const DISCARD_TIMEOUT: Duration = Duration::from_secs(2);
const DISCARD_IDLE_TIMEOUT: Duration = Duration::from_millis(200);

/// A body up to this size is read and handled whatever memory is left.
pub const SMALL_BYTES: usize = 16 * 1024;

pub fn is_known_to_fit(body: &Body, bytes: usize) -> bool {
    body.size_hint().upper().is_some_and(|size| size <= bytes as u64)
}

pub async fn read(mut body: Body, limit: BodyLimit, meter: &Meter) -> ApiResult<Bytes> {
    let late = || ApiError::mock(400, format_args!("the body did not arrive within {} s", TIMEOUT.as_secs()));
    let collected = timeout(TIMEOUT, collect(&mut body, limit, meter)).await.map_err(|_| late())?;
    if collected.is_err() {
        // A client that is cut off while it writes reports a broken pipe, and never reads the refusal.
        let discard = async { while let Ok(Some(Ok(_))) = timeout(DISCARD_IDLE_TIMEOUT, body.frame()).await {} };
        timeout(DISCARD_TIMEOUT, discard).await.ok();
    }
    collected
}

async fn collect(body: &mut Body, limit: BodyLimit, meter: &Meter) -> ApiResult<Bytes> {
    let mut bytes = Vec::new();
    make_room(&mut bytes, body.size_hint().lower().try_into().unwrap_or(usize::MAX), limit, meter)?;
    while !body.is_end_stream()
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|_| ApiError::invalid("Failed to parse request body: the body is incomplete"))?;
        let data = frame.into_data().unwrap_or_default();
        make_room(&mut bytes, data.len(), limit, meter)?;
        bytes.extend_from_slice(&data);
    }
    Ok(bytes.into())
}

fn make_room(bytes: &mut Vec<u8>, more: usize, limit: BodyLimit, meter: &Meter) -> ApiResult<()> {
    let needed = bytes.len().saturating_add(more);
    if needed > max_bytes(limit) {
        return Err(too_large(limit));
    }
    if needed > bytes.capacity() {
        let capacity = needed.max(2 * bytes.capacity()).min(max_bytes(limit));
        let _until_it_is_measured = (capacity > SMALL_BYTES).then(|| meter.reserve(capacity)).transpose()?;
        bytes.reserve_exact(capacity - bytes.len());
    }
    Ok(())
}

fn max_bytes(limit: BodyLimit) -> usize {
    match limit {
        BodyLimit::Service => BODY_BYTES,
        BodyLimit::Upload => UPLOAD_BYTES,
        BodyLimit::Document => DOCUMENT_BYTES,
    }
}

/// The memory that handling it can take. `None` for a small one.
pub fn cost_of_handling(body: &[u8], limit: BodyLimit) -> Option<usize> {
    (body.len() > SMALL_BYTES).then(|| match limit {
        BodyLimit::Upload => cost::of_upload(body.len()),
        BodyLimit::Service | BodyLimit::Document => cost::of_document(body),
    })
}

fn too_large(limit: BodyLimit) -> ApiError {
    let megabytes = max_bytes(limit) >> 20;
    match limit {
        BodyLimit::Service => ApiError::new(413, format_args!("Request exceeds the maximum size of {megabytes} MB")),
        BodyLimit::Upload | BodyLimit::Document => {
            ApiError::mock(413, format_args!("this route takes a body of at most {megabytes} MB"))
        }
    }
}
