//! A small client for the tests and the benchmark that need more speed than an SDK has.
#![allow(dead_code, reason = "each test program uses a part")]

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

pub const TIMEOUT: Duration = Duration::from_secs(120);

pub fn message(text: &str) -> Value {
    json!({"type": "user.message", "content": [{"type": "text", "text": text}]})
}

/// Reads the body, and keeps none of it.
pub async fn drain(mut response: Response) {
    while response.chunk().await.unwrap().is_some() {}
}

/// The server as a process of its own, so that its memory can be read.
pub struct Process {
    child: Child,
    pub url: String,
}

impl Process {
    pub fn start(flags: &[&str]) -> Self {
        Self::of_binary(env!("CARGO_BIN_EXE_agents-mock"), flags)
    }

    pub fn of_binary(binary: &str, flags: &[&str]) -> Self {
        let mut command = Command::new(binary);
        let mut child = command.args(["--port", "0", "--quiet"]).args(flags).stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, url: ready.strip_prefix("listening on ").unwrap().into() }
    }

    /// Linux only.
    pub fn resident_kib(&self) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    url: String,
    key: String,
    session_params: Value,
}

impl Client {
    /// Creates an agent whose tools all have this policy, and an environment.
    pub async fn new(url: &str, policy: &str) -> Self {
        // reqwest wants a provider even for plain HTTP.
        #[allow(deprecated, reason = "it is the one that the mock is built with")]
        rustls::crypto::ring::default_provider().install_default().ok();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(TIMEOUT).build().unwrap();
        Self { http, url: url.into(), key: String::new(), session_params: Value::Null }
            .in_workspace("test", policy)
            .await
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: key.into(), ..self.clone() }
    }

    pub fn agent_id(&self) -> &Value {
        &self.session_params["agent"]
    }

    pub async fn in_workspace(&self, key: &str, policy: &str) -> Self {
        let client = self.with_key(key);
        let tools =
            json!([{"type": "agent_toolset_20260401", "default_config": {"permission_policy": {"type": policy}}}]);
        let agent =
            client.post("/v1/agents", &json!({"name": "Test", "model": "claude-opus-5-5", "tools": tools})).await;
        let environment = client.post("/v1/environments", &json!({"name": "test"})).await;
        Self { session_params: json!({"agent": agent["id"], "environment_id": environment["id"]}), ..client }
    }

    pub fn session_params(&self) -> Value {
        self.session_params.clone()
    }

    pub fn prepare(&self, method: Method, path: &str) -> RequestBuilder {
        (self.http.request(method, format!("{}{path}", self.url)))
            .header("x-api-key", &self.key)
            .header("anthropic-version", "2023-06-01")
            .header("anthropic-beta", "managed-agents-2026-04-01")
    }

    pub async fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Response {
        let request = self.prepare(method, path);
        if let Some(body) = body { request.json(body) } else { request }.send().await.unwrap()
    }

    /// A form of one file.
    pub fn upload(&self, path: &str, field: &str, name: &str, content: &[u8]) -> RequestBuilder {
        let head = format!("--edge\r\nContent-Disposition: form-data; name=\"{field}\"; filename=\"{name}\"\r\n\r\n");
        let form = [head.as_bytes(), content, b"\r\n--edge--\r\n"].concat();
        self.prepare(Method::POST, path).header("content-type", "multipart/form-data; boundary=edge").body(form)
    }

    pub async fn ok(&self, method: Method, path: &str, body: Option<&Value>) -> Value {
        let response = self.request(method, path, body).await;
        let (status, body) = (response.status(), response.json().await.unwrap());
        assert_eq!(status, 200, "{path}: {body}");
        body
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok(Method::GET, path, None).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        self.ok(Method::POST, path, Some(body)).await
    }

    /// Gives the session's path.
    pub async fn create_session(&self) -> String {
        format!("/v1/sessions/{}", self.post("/v1/sessions", &self.session_params).await["id"].as_str().unwrap())
    }

    pub async fn say(&self, session: &str, text: &str) {
        self.post(&format!("{session}/events"), &json!({ "events": [message(text)] })).await;
    }

    pub async fn stream(&self, session: &str) -> Stream {
        let response = self.request(Method::GET, &format!("{session}/events/stream"), None).await;
        Stream { response, unread: Vec::new(), events: Vec::new() }
    }

    /// Gives the session, its open stream, and the request that allows its call.
    pub async fn pause(&self) -> (String, Stream, Value) {
        let session = self.create_session().await;
        let mut stream = self.stream(&session).await;
        self.say(&session, r#"@call bash {"command": "ls"}"#).await;
        let call = &stream.until_idle().await["event_ids"][0];
        let confirmation =
            json!({"events": [{"type": "user.tool_confirmation", "tool_use_id": call, "result": "allow"}]});
        (session, stream, confirmation)
    }

    /// Create, stream, message, pause, confirm, end, delete.
    pub async fn approval_flow(&self) {
        let (session, mut stream, confirmation) = self.pause().await;
        self.post(&format!("{session}/events"), &confirmation).await;
        assert_eq!(stream.until_idle().await["type"], "end_turn");
        self.ok(Method::DELETE, &session, None).await;
        // Reading to the end lets the connection be used again.
        while stream.next().await.is_some() {}
    }
}

pub struct Stream {
    response: Response,
    unread: Vec<u8>,
    /// All that has been read.
    pub events: Vec<Value>,
}

impl Stream {
    pub async fn next(&mut self) -> Option<&Value> {
        loop {
            let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let event = self.unread[..end].strip_prefix(b"data: ").map(|json| serde_json::from_slice(json).unwrap());
            self.unread.drain(..=end);
            if let Some(event) = event {
                self.events.push(event);
                return self.events.last();
            }
        }
    }

    /// Gives the stop reason.
    pub async fn until_idle(&mut self) -> Value {
        loop {
            let event = self.next().await.expect("the stream ended");
            if event["type"] == "session.status_idle" {
                return event["stop_reason"].clone();
            }
        }
    }
}
