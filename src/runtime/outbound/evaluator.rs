//! Asks the user's own evaluator about a call.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::config::Outbound;
use super::http_client::{HttpClient, TIMEOUT, root_cause, timed_out};
use crate::api::session::event::Permission;
use crate::api::session::logged::SessionEvent;
use crate::engine::{Session, ThreadIndex};
use crate::permission::ToolKind;
use crate::permission::auto::{Evaluator, Judgement, Question, ToolCall, Verdict, ask_builtin_rules};
use crate::runtime::control::SetupStore;
use crate::wire::id::Id;
use crate::wire::json::{Json, RawJson};
use crate::wire::text::{clip, one_line};

const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// The session so far, as an evaluator is shown it.
pub struct EvaluatorContext {
    session: Id,
    intent: Vec<String>,
    events: Vec<Json<SessionEvent>>,
}

impl EvaluatorContext {
    pub fn of(session: &Session, thread: ThreadIndex) -> Self {
        let listed = session.log(thread).entries().iter().filter(|entry| entry.is_listed());
        let events = listed.map(|entry| entry.json.clone()).collect();
        Self { session: session.record.id, intent: session.intent().to_vec(), events }
    }
}

/// The evaluators that a workspace can turn to.
pub struct Evaluators {
    /// Has the workspace's own URL.
    setup: Arc<SetupStore>,
    server_url: Option<Url>,
    in_process: Option<Arc<dyn Evaluator>>,
    http: Arc<HttpClient>,
}

impl Evaluators {
    pub fn new(server: &Outbound, setup: Arc<SetupStore>, http: Arc<HttpClient>) -> Self {
        Self { setup, server_url: server.evaluator_url.clone(), in_process: server.evaluator.clone(), http }
    }

    /// If the evaluator passes, the built-in rules decide. If it fails, the verdict is `ask`.
    pub async fn judge(&self, context: &EvaluatorContext, tool: String, kind: ToolKind, input: &RawJson) -> Judgement {
        let call = Arc::new(ToolCall {
            session_id: context.session.to_string(),
            tool,
            input: input.value(),
            intent: context.intent.clone(),
            events: context.events.iter().map(|event| event.value()).collect(),
        });
        match self.ask(&call).await {
            Ok(Some(verdict)) => Judgement::new(verdict, "your evaluator"),
            Ok(None) => {
                let is_builtin = kind == ToolKind::Builtin;
                ask_builtin_rules(&Question { tool: &call.tool, is_builtin, input: &call.input, intent: &call.intent })
            }
            Err(cause) => {
                let why = format!("your evaluator failed: {}", one_line(&clip(&cause, 200)));
                tracing::warn!("{} {why}", context.session);
                Judgement::new(Verdict::ask(), why)
            }
        }
    }

    /// The workspace's evaluator takes the place of the server's.
    async fn ask(&self, call: &Arc<ToolCall>) -> Result<Option<Verdict>, String> {
        if let Some(url) = self.setup.evaluator_url().or_else(|| self.server_url.clone()) {
            return ask_url(&self.http, &url, call).await;
        }
        match &self.in_process {
            Some(evaluator) => ask_in_process(evaluator.clone(), call.clone()).await,
            None => Ok(None),
        }
    }
}

async fn ask_in_process(evaluator: Arc<dyn Evaluator>, call: Arc<ToolCall>) -> Result<Option<Verdict>, String> {
    let task = tokio::task::spawn_blocking(move || evaluator.evaluate(&call));
    match tokio::time::timeout(TIMEOUT, task).await {
        Ok(Ok(verdict)) => Ok(verdict),
        Ok(Err(_)) => Err("it panicked".into()),
        Err(_) => Err(timed_out()),
    }
}

async fn ask_url(http: &HttpClient, url: &Url, call: &ToolCall) -> Result<Option<Verdict>, String> {
    #[derive(Deserialize)]
    struct Answer {
        // Null passes, but an answer with no such key is nonsense.
        #[serde(deserialize_with = "Option::deserialize")]
        verdict: Option<Permission>,
        reason_code: Option<String>,
    }

    let mut response = http.post_json(url, RawJson::of(call).text().into())?.send().await.map_err(root_cause)?;
    if !response.status().is_success() {
        return Err(format!("it answered with status {}", response.status().as_u16()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(root_cause)? {
        body.extend(chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(format!("its answer is over {MAX_ANSWER_BYTES} bytes"));
        }
    }
    let object = serde_json::from_slice(&body).map(Value::Object);
    let answer: Answer =
        object.and_then(serde_json::from_value).map_err(|error| format!("its answer is not a verdict: {error}"))?;
    Ok(answer.verdict.map(|permission| Verdict::new(permission, answer.reason_code)))
}
