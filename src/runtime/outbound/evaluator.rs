//! Asks the user's own evaluator about a call.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::StreamBody;
use hyper::body::Frame;
use parking_lot::Mutex;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, RequestBuilder};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use url::Url;

use super::config::Outbound;
use super::http_client::{HttpClient, TIMEOUT, off_the_strand, root_cause, timed_out};
use crate::api::session::event::Permission;
use crate::engine::{Session, ThreadIndex};
use crate::permission::ToolKind;
use crate::permission::auto::{Evaluator, Intent, Judgement, Question, ToolCall, Verdict, ask_builtin_rules};
use crate::runtime::control::SetupStore;
use crate::wire::chunks::LongJson;
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::limits::EVALUATIONS_AT_ONCE;
use crate::wire::text::{clip, one_line};

const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// Spare copies of a thread's events, as an in-process evaluator takes them. A call borrows one, and adds what is new.
pub type ParsedLog = Arc<Mutex<Vec<Vec<Value>>>>;

/// The session so far, as an evaluator is shown it. It shares every text with the session.
pub struct EvaluatorContext {
    session: Id,
    intent: Arc<Intent>,
    events: Arc<[RawJson]>,
    parsed: ParsedLog,
}

impl EvaluatorContext {
    pub fn of(session: &Session, thread: ThreadIndex, parsed: ParsedLog) -> Self {
        let listed = session.log(thread).entries().iter().filter(|entry| entry.is_listed());
        let events = listed.map(|entry| entry.json.clone().into_raw()).collect();
        Self { session: session.record.id, intent: session.intent().clone(), events, parsed }
    }

    /// With no intent and no events.
    fn bare_call(&self, tool: &str, input: &RawJson) -> ToolCall {
        let session_id = self.session.to_string();
        ToolCall { session_id, tool: tool.into(), input: input.value(), intent: Vec::new(), events: Vec::new() }
    }

    fn body(&self, call: &ToolCall) -> LongJson<ToolCall> {
        let (intent, events) = (self.intent.clone(), self.events.clone());
        let messages = (0..intent.messages().len()).map(move |index| RawJson::of(&intent.messages()[index]));
        let events = (0..events.len()).map(move |index| events[index].clone());
        LongJson::of(call).with_list("intent", messages).with_list("events", events)
    }

    fn borrow_parsed_events(&self) -> Vec<Value> {
        let mut parsed = self.parsed.lock().pop().unwrap_or_default();
        parsed.truncate(self.events.len());
        parsed.extend(self.events[parsed.len()..].iter().map(RawJson::value));
        parsed
    }
}

/// More than one copy is of use only to the calls of one step.
impl Drop for EvaluatorContext {
    fn drop(&mut self) {
        self.parsed.lock().truncate(1);
    }
}

/// The evaluators that a workspace can turn to.
pub struct Evaluators {
    /// Has the workspace's own URL.
    setup: Arc<SetupStore>,
    server_url: Option<Url>,
    in_process: Option<Arc<dyn Evaluator>>,
    http: Arc<HttpClient>,
    turns: Semaphore,
}

impl Evaluators {
    pub fn new(server: &Outbound, setup: Arc<SetupStore>, http: Arc<HttpClient>) -> Self {
        let turns = Semaphore::new(EVALUATIONS_AT_ONCE);
        Self { setup, server_url: server.evaluator_url.clone(), in_process: server.evaluator.clone(), http, turns }
    }

    /// If the evaluator passes, the built-in rules decide. If it fails, the verdict is `ask`.
    pub async fn judge(&self, context: &EvaluatorContext, tool: String, kind: ToolKind, input: &RawJson) -> Judgement {
        let _turn = self.turns.acquire().await;
        match self.ask(context, context.bare_call(&tool, input)).await {
            Ok(Some(verdict)) => Judgement::new(verdict, "your evaluator"),
            Ok(None) => {
                let is_builtin = kind == ToolKind::Builtin;
                ask_builtin_rules(&Question { tool: &tool, is_builtin, input: &input.value(), intent: &context.intent })
            }
            Err(cause) => {
                let why = format!("your evaluator failed: {}", one_line(&clip(&cause, 200)));
                tracing::warn!("{} {why}", context.session);
                Judgement::new(Verdict::ask(), why)
            }
        }
    }

    /// The workspace's evaluator takes the place of the server's.
    async fn ask(&self, context: &EvaluatorContext, call: ToolCall) -> Result<Option<Verdict>, String> {
        if let Some(url) = self.setup.evaluator_url().or_else(|| self.server_url.clone()) {
            let length: usize = context.body(&call).map(|chunk| chunk.len()).sum();
            let frames = context.body(&call).map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)));
            let body = Body::wrap(StreamBody::new(futures_util::stream::iter(frames)));
            drop(call);
            return off_the_strand(ask_url(self.http.post_json(&url, body)?.header(CONTENT_LENGTH, length))).await;
        }
        match &self.in_process {
            Some(evaluator) => ask_in_process(evaluator.clone(), context, call).await,
            None => Ok(None),
        }
    }
}

async fn ask_in_process(
    evaluator: Arc<dyn Evaluator>,
    context: &EvaluatorContext,
    mut call: ToolCall,
) -> Result<Option<Verdict>, String> {
    call.intent = context.intent.messages().iter().map(ToString::to_string).collect();
    call.events = context.borrow_parsed_events();
    let task = tokio::task::spawn_blocking(move || (evaluator.evaluate(&call), call.events));
    let (verdict, events) =
        tokio::time::timeout(TIMEOUT, task).await.map_err(|_| timed_out())?.map_err(|_| "it panicked")?;
    context.parsed.lock().push(events);
    Ok(verdict)
}

async fn ask_url(request: RequestBuilder) -> Result<Option<Verdict>, String> {
    #[derive(Deserialize)]
    struct Answer {
        // Null passes, but an answer with no such key is nonsense.
        #[serde(deserialize_with = "Option::deserialize")]
        verdict: Option<Permission>,
        reason_code: Option<String>,
    }

    let mut response = request.send().await.map_err(root_cause)?;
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
