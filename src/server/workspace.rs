//! The control API as methods.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::control::{Control, Error};
use super::views::{Decision, Report, Stop};

/// Everything that belongs to one API key.
///
/// A scenario, a fault or a setting is a `serde_json::Value`, or YAML text. The methods block only for a moment, so
/// async tests can use them too, but for [`wait_for`](Self::wait_for).
#[derive(Clone)]
#[non_exhaustive]
pub struct Workspace {
    control: Control,
    url: String,
    api_key: String,
    allowed: Vec<String>,
    is_strict: bool,
}

/// Without the key, which may be a real one.
impl std::fmt::Debug for Workspace {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Workspace").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Workspace {
    pub(super) fn new(control: Control, url: String, api_key: String) -> Self {
        Self { control, url, api_key, allowed: Vec::new(), is_strict: false }
    }

    /// The base URL for the client.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn api_key(&self) -> &str {
        &self.api_key
    }

    /// Waives a rule in its reports.
    #[must_use]
    pub fn allow(mut self, rule: impl Into<String>) -> Self {
        self.allowed.push(rule.into());
        self
    }

    /// Makes warnings fail its reports too, as `AGENTS_MOCK_STRICT=1` does for all.
    #[must_use]
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Adds one scenario or a list.
    pub fn scenario(&self, scenario: impl Into<Value>) -> Result<(), Error> {
        self.control("POST", "scenarios", scenario).map(drop)
    }

    /// Adds one fault or a list.
    pub fn fault(&self, fault: impl Into<Value>) -> Result<(), Error> {
        self.control("POST", "faults", fault).map(drop)
    }

    /// From now on, a prompt that matches no scenario gets a turn that uses the agent's own tools.
    pub fn improvise(&self) -> Result<(), Error> {
        self.settings(serde_json::json!({ "improvise": true })).map(drop)
    }

    /// Changes the given settings, and returns all.
    pub fn settings(&self, changes: impl Into<Value>) -> Result<Value, Error> {
        self.control("PATCH", "settings", changes)
    }

    /// Ends the holds that the session has reached.
    pub fn release(&self, session_id: &str) -> Result<(), Error> {
        self.control("POST", &format!("sessions/{session_id}/release"), Value::Null).map(drop)
    }

    /// Returns once all that fell due is done.
    pub fn advance_clock(&self, by: Duration) -> Result<(), Error> {
        let advance_ms = u64::try_from(by.as_millis()).unwrap_or(u64::MAX);
        self.control("POST", "clock", json!({ "advance_ms": advance_ms })).map(drop)
    }

    /// The session's calls, oldest first.
    pub fn decisions(&self, session_id: &str) -> Result<Vec<Decision>, Error> {
        let mut list = self.control("GET", &format!("sessions/{session_id}/decisions"), Value::Null)?;
        serde_json::from_value(list["data"].take()).map_err(Error::of)
    }

    /// Blocks this thread. A timeout says what the sessions are doing.
    pub fn wait_for(&self, wait: Wait) -> Result<Stop, Error> {
        parse(&self.get(&wait.path())?)
    }

    /// For a test whose client runs on the test's own thread.
    pub async fn wait_for_async(&self, wait: Wait) -> Result<Stop, Error> {
        parse(&self.control.call_async(self.request("GET", &wait.path(), Value::Null)?).await?)
    }

    pub fn report(&self) -> Result<Report, Error> {
        parse(&self.get(&self.with_policy("report"))?)
    }

    /// Fails, with the report as its message, unless the report is ok. Warnings that pass go to stderr.
    pub fn check(&self) -> Result<(), Error> {
        #[derive(serde::Deserialize)]
        struct CheckResponse {
            ok: bool,
            text: String,
        }
        let CheckResponse { ok, text } = parse(&self.get(&self.with_policy("check"))?)?;
        if !ok {
            return Err(Error(text));
        }
        eprint!("{text}");
        Ok(())
    }

    /// Calls any JSON route below `/_mock/`. With no body, pass `()`.
    pub fn control(&self, method: &str, path: &str, body: impl Into<Value>) -> Result<Value, Error> {
        parse(&self.control.call(self.request(method, path, body.into())?)?)
    }

    fn get(&self, path: &str) -> Result<bytes::Bytes, Error> {
        self.control.call(self.request("GET", path, Value::Null)?)
    }

    fn with_policy(&self, path: &str) -> String {
        let allow = self.allowed.join(",");
        let strict =
            if self.is_strict { "true".into() } else { std::env::var("AGENTS_MOCK_STRICT").unwrap_or_default() };
        with_query(path, [("allow", &*allow), ("strict", &strict), ("needs_requests", "true")])
    }

    fn request(&self, method: &str, path: &str, body: Value) -> Result<Request<Body>, Error> {
        let (kind, text) = match body {
            Value::Null => ("application/json", String::new()),
            Value::String(yaml) => ("application/yaml", yaml),
            json => ("application/json", json.to_string()),
        };
        let request = Request::builder().method(method).uri(format!("/_mock/{path}"));
        request.header("x-api-key", &self.api_key).header("content-type", kind).body(text.into()).map_err(Error::of)
    }
}

/// What to wait for. By default in any session, for up to 10 seconds.
#[derive(Debug, Clone)]
#[non_exhaustive]
#[must_use]
pub struct Wait {
    query: BTreeMap<&'static str, String>,
}

impl Wait {
    /// A call waits for an answer.
    pub fn pause() -> Self {
        Self { query: [("for", "pause".into())].into() }
    }

    /// A turn is over and no other is sent, or the session is.
    pub fn ending() -> Self {
        Self { query: [("for", "ending".into())].into() }
    }

    pub fn session(self, session_id: impl Into<String>) -> Self {
        self.with("session", session_id.into())
    }

    /// Only one that comes later than this counts.
    pub fn after(self, earlier: &Stop) -> Self {
        self.with("after", earlier.at.clone())
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        self.with("timeout_ms", timeout.as_millis().to_string())
    }

    fn with(mut self, key: &'static str, value: String) -> Self {
        self.query.insert(key, value);
        self
    }

    fn path(&self) -> String {
        with_query("wait", self.query.iter().map(|(key, value)| (*key, value.as_str())))
    }
}

fn with_query<'a>(path: &str, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(Error::of)
}
