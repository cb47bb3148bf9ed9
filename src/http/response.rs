//! Builds responses and sets their headers.

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::Response;
use bytes::Bytes;

use crate::wire::error::ApiError;
use crate::wire::id::Id;
use crate::wire::json::RawJson;

pub const JSON: HeaderValue = HeaderValue::from_static("application/json");
/// Room for the usual ones, so that the map never has to grow.
const USUAL_HEADERS: usize = 6;

pub fn response(content_type: HeaderValue, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.headers_mut() = HeaderMap::with_capacity(USUAL_HEADERS);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

pub fn json_response(json: RawJson) -> Response {
    response(JSON, Bytes::from_owner(json))
}

pub fn error_response(error: &ApiError, request_id: Id) -> Response {
    let mut response = json_response(RawJson::of(&error.envelope(request_id)));
    *response.status_mut() = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_REQUEST);
    if let Some(hint) = &error.hint {
        set_header(&mut response, HeaderName::from_static("x-mock-hint"), &printable(hint));
    }
    if error.forbids_retry {
        set_header(&mut response, HeaderName::from_static("x-should-retry"), "false");
    }
    set_headers(&mut response, error.headers.iter().map(|(name, value)| (name, value)));
    response
}

pub fn set_headers<'a>(response: &mut Response, headers: impl IntoIterator<Item = (&'a String, &'a String)>) {
    for (name, value) in headers {
        if let Ok(name) = name.parse() {
            set_header(response, name, value);
        }
    }
}

pub fn set_header(response: &mut Response, name: HeaderName, value: &str) {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
}

/// A body that fails at once drops the connection before the headers are flushed.
pub fn lose(response: &mut Response) {
    let failure = futures_util::stream::iter([Err::<Bytes, _>(std::io::Error::other("a fault lost the response"))]);
    *response.body_mut() = Body::from_stream(failure);
}

/// A hint quotes the client's text, and a header takes only visible ASCII.
fn printable(text: &str) -> String {
    let escape =
        |c: char| if c == ' ' || c.is_ascii_graphic() { c.to_string() } else { c.escape_default().to_string() };
    text.chars().map(escape).collect()
}
