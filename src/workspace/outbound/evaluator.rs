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

use super::http_client::{HttpClient, TIMEOUT, root_cause, timed_out};
use crate::api::session::event::Permission;
use crate::engine::{EvaluatorRequest, Session, ThreadIndex};
use crate::permission::ToolKind;
use crate::permission::auto::{Evaluator, Intent, Judgement, Question, ToolCall, Verdict, ask_builtin_rules};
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

    fn full_call(&self, tool: &str, input: &RawJson) -> ToolCall {
        let intent = self.intent.messages().iter().map(ToString::to_string).collect();
        ToolCall { intent, events: self.borrow_parsed_events(), ..self.bare_call(tool, input) }
    }

    /// If the evaluator passes, the built-in rules decide. If it fails, the verdict is `ask`.
    pub fn judgement(&self, request: &EvaluatorRequest, answer: EvaluatorAnswer) -> Judgement {
        match answer {
            Ok(Some(verdict)) => Judgement::new(verdict, "your evaluator"),
            Ok(None) => {
                let (is_builtin, input) = (request.kind == ToolKind::Builtin, &request.input.value());
                ask_builtin_rules(&Question { tool: &request.tool, is_builtin, input, intent: &self.intent })
            }
            Err(cause) => {
                let why = format!("your evaluator failed: {}", one_line(&clip(&cause, 200)));
                tracing::warn!("{} {why}", self.session);
                Judgement::new(Verdict::ask(), why)
            }
        }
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
    server_url: Option<Url>,
    in_process: Option<Arc<dyn Evaluator>>,
    http: Arc<HttpClient>,
    turns: Semaphore,
}

/// The evaluator's verdict, `None` if it passes, or why it failed.
pub type EvaluatorAnswer = Result<Option<Verdict>, String>;

impl Evaluators {
    pub fn new(server_url: Option<Url>, in_process: Option<Arc<dyn Evaluator>>, http: Arc<HttpClient>) -> Self {
        Self { server_url, in_process, http, turns: Semaphore::new(EVALUATIONS_AT_ONCE) }
    }

    /// The workspace's own URL takes the place of the server's evaluator.
    pub async fn ask(
        self: Arc<Self>,
        own_url: Option<Url>,
        context: Arc<EvaluatorContext>,
        tool: String,
        input: RawJson,
    ) -> EvaluatorAnswer {
        let _turn = self.turns.acquire().await;
        if let Some(url) = own_url.or_else(|| self.server_url.clone()) {
            let (length, chunks) = run_blocking(move || {
                let call = context.bare_call(&tool, &input);
                (context.body(&call).map(|chunk| chunk.len()).sum::<usize>(), context.body(&call))
            })
            .await?;
            let frames = chunks.map(|chunk| Ok::<_, Infallible>(Frame::data(chunk)));
            let body = Body::wrap(StreamBody::new(futures_util::stream::iter(frames)));
            return ask_url(self.http.post_json(&url, body).await?.header(CONTENT_LENGTH, length)).await;
        }
        let Some(evaluator) = self.in_process.clone() else { return Ok(None) };
        let (call, context) = run_blocking(move || (context.full_call(&tool, &input), context)).await?;
        let evaluating = run_blocking(move || (evaluator.evaluate(&call), call.events));
        let (verdict, events) = tokio::time::timeout(TIMEOUT, evaluating).await.map_err(|_| timed_out())??;
        context.parsed.lock().push(events);
        Ok(verdict)
    }
}

/// For work that grows with the session, and so must not hold up the connections.
async fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, String> {
    tokio::task::spawn_blocking(work).await.map_err(|_| "it panicked".into())
}

async fn ask_url(request: RequestBuilder) -> EvaluatorAnswer {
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
