//! Refusals, and the API's error envelope.

use std::fmt::Display;
use std::ops::Deref;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::id::Id;
use super::text::clip;

pub type ApiResult<T> = Result<T, ApiError>;

type Object = Map<String, Value>;

/// Messages quote what the client sent, which can be megabytes.
const MESSAGE_CHARS: usize = 8192;
const MOCK_PREFIX: &str = "agents-mock: ";

#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct ApiError(Box<Details>);

#[derive(Debug, Clone)]
pub struct Details {
    pub status: u16,
    pub source: ErrorSource,
    /// In the service's words where they are known.
    pub message: String,
    /// What the mock can add. It goes into a header and the log, never into the body.
    pub hint: Option<String>,
    /// The request field at fault, which a fixture file turns into a line number.
    pub field: Option<String>,
    pub forbids_retry: bool,
    /// It has a finding of its own or is no mistake, so the report gets no `invalid_request` for it.
    pub is_accounted_for: bool,
    /// More headers for the response.
    pub headers: Vec<(String, String)>,
    /// In place of the type that goes with the status.
    kind: Option<&'static str>,
    /// More keys for the error object.
    more: Object,
}

/// Whose refusal it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ErrorSource {
    /// The service would make it too.
    Service,
    /// A gap or a limit of the mock.
    Mock,
    /// A test asked for it.
    Fault,
}

impl ApiError {
    pub fn new(status: u16, message: impl Display) -> Self {
        let message = clip(&message.to_string(), MESSAGE_CHARS).into_owned();
        Self(Box::new(Details {
            status,
            source: ErrorSource::Service,
            message,
            hint: None,
            field: None,
            forbids_retry: false,
            is_accounted_for: false,
            headers: Vec::new(),
            kind: None,
            more: Object::new(),
        }))
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(400, message)
    }

    /// A broken rule, reported as `path: problem`.
    pub fn field(path: impl Display, problem: impl Display) -> Self {
        Self::invalid(format_args!("{path}: {problem}")).at(path)
    }

    /// A refusal that the service would not make: a route that the mock lacks, or one of its limits.
    pub fn mock(status: u16, message: impl Display) -> Self {
        Self::new(status, message).of_the_mock()
    }

    /// For a check in the service's words that holds a value to a limit of the mock's.
    pub fn of_the_mock(mut self) -> Self {
        self.0.message.insert_str(0, MOCK_PREFIX);
        self.0.source = ErrorSource::Mock;
        self.no_retry()
    }

    pub fn injected(status: u16, message: impl Display) -> Self {
        let mut error = Self::new(status, message).hint("a fault injected this error").accounted_for();
        error.0.source = ErrorSource::Fault;
        error
    }

    pub fn hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(clip(&hint.to_string(), 1000).into_owned());
        self
    }

    pub fn at(mut self, path: impl Display) -> Self {
        self.0.field = Some(path.to_string());
        self
    }

    pub fn no_retry(mut self) -> Self {
        self.0.forbids_retry = true;
        self
    }

    /// `name` is in lower case.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.headers.push((name.into(), value.into()));
        self
    }

    pub fn accounted_for(mut self) -> Self {
        self.0.is_accounted_for = true;
        self
    }

    /// The SDKs pick an exception class by this code.
    pub fn code(self, error_code: &str) -> Self {
        self.details(json!({ "error_code": error_code }))
    }

    pub fn details(self, details: Value) -> Self {
        self.with_key("details", details)
    }

    pub fn with_key(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.more.insert(key.into(), value.into());
        self
    }

    pub fn of_type(mut self, kind: &'static str) -> Self {
        self.0.kind = Some(kind);
        self
    }

    /// Moves the field at fault, and its mention in the message, below `parent`.
    pub fn under(mut self, parent: impl Display) -> Self {
        match self.0.field.take() {
            Some(field) if !field.is_empty() => {
                let nested = format!("{parent}.{field}");
                self.0.message = self.0.message.replacen(&format!("{field}: "), &format!("{nested}: "), 1);
                self.at(nested)
            }
            // An empty path stands for the parent itself.
            Some(_) if self.message.starts_with(": ") => {
                self.0.message = format!("{parent}{}", self.message);
                self.at(parent)
            }
            _ => self.at(parent),
        }
    }

    /// The message and the hint, for readers who see no headers.
    pub fn explained(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{} ({hint})", self.message),
            None => self.message.clone(),
        }
    }

    /// The same, for input that was not a request.
    pub fn cause(&self) -> String {
        let explained = self.explained();
        let cause = explained.strip_prefix(MOCK_PREFIX).unwrap_or(&explained);
        cause.replace("Failed to parse request body: ", "").replace("Failed to parse request: ", "")
    }

    pub fn envelope(&self, request_id: Id) -> Envelope<'_> {
        let kind = self.kind.unwrap_or_else(|| error_type(self.status));
        let error = ErrorObject { kind, message: &self.message, more: &self.more };
        Envelope { kind: "error", error, request_id }
    }
}

impl Deref for ApiError {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

/// Refuses with `error` unless `holds`.
pub fn ensure(holds: bool, error: impl FnOnce() -> ApiError) -> ApiResult<()> {
    if holds { Ok(()) } else { Err(error()) }
}

fn error_type(status: u16) -> &'static str {
    match status {
        401 => "authentication_error",
        402 => "billing_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        504 => "timeout_error",
        529 => "overloaded_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Envelope<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    error: ErrorObject<'a>,
    request_id: Id,
}

#[derive(Serialize, JsonSchema)]
struct ErrorObject<'a> {
    #[serde(rename = "type")]
    kind: &'static str,
    message: &'a str,
    /// Such as `details`.
    #[serde(flatten)]
    more: &'a Object,
}
