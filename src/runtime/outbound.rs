//! Calls out: the HTTP client, and asking the user's own evaluator.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, RequestBuilder, redirect};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::Workspace;
use crate::api::session::event::Permission;
use crate::engine::Session;
use crate::permission::auto::{Evaluator, Judgement, Question, ToolCall, Verdict};
use crate::wire::id::Id;
use crate::wire::json::RawJson;
use crate::wire::text::{clip, one_line};

const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 64 * 1024;

/// Clients are built at first use, which keeps the start fast.
#[derive(Default)]
pub struct Outbound {
    plain: OnceLock<Result<Client, String>>,
    secure: OnceLock<Result<Client, String>>,
}

impl Outbound {
    /// Reaches this URL and no other: no proxy, and no redirect.
    pub fn post_json(&self, url: &Url, body: String) -> Result<RequestBuilder, String> {
        let build = |is_secure: bool| {
            let builder = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(PATIENCE);
            // Plain HTTP must work on a machine that has no certificates.
            if is_secure { builder } else { builder.tls_certs_only([]) }.build().map_err(describe)
        };
        let client = if url.scheme() == "https" {
            self.secure.get_or_init(|| build(true))
        } else {
            self.plain.get_or_init(|| build(false))
        };
        Ok(client.clone()?.post(url.clone()).header("content-type", "application/json").body(body))
    }
}

/// The root cause, without the URL, which can carry a secret.
pub fn describe(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return silence();
    }
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |cause| (*cause).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

fn silence() -> String {
    format!("no answer within {} s", PATIENCE.as_secs())
}

/// The session so far, as an outside evaluator is shown it.
pub struct Hearing {
    session: Id,
    intent: Vec<String>,
    events: Vec<RawJson>,
}

impl Hearing {
    pub fn of(session: &Session, thread: crate::engine::ThreadIndex) -> Self {
        let events = session
            .log(thread)
            .entries()
            .iter()
            .filter(|entry| entry.is_listed())
            .map(|entry| entry.json.clone().into_raw());
        Self { session: session.record.id, intent: session.intent().to_vec(), events: events.collect() }
    }

    /// The workspace's URL comes before the server's evaluator. If that passes, the built-in rules decide.
    pub async fn judge(&self, workspace: &Workspace, tool: String, is_builtin: bool, input: Value) -> Judgement {
        let (config, events) = (&workspace.shared.config, self.events.iter().map(RawJson::value).collect());
        let call = Arc::new(ToolCall {
            session_id: self.session.to_string(),
            tool,
            input,
            intent: self.intent.clone(),
            events,
        });
        let answer = match (workspace.evaluator_url().or_else(|| config.evaluator_url.clone()), &config.evaluator) {
            (Some(url), _) => ask_url(&workspace.shared.outbound, &url, &call).await,
            (None, Some(evaluator)) => ask_in_process(evaluator.clone(), call.clone()).await,
            (None, None) => Ok(None),
        };
        match answer {
            Ok(Some(verdict)) => Judgement::new(verdict, "your evaluator"),
            Ok(None) => crate::permission::auto::ask_builtin_rules(&Question {
                tool: &call.tool,
                is_builtin,
                input: &call.input,
                intent: &call.intent,
            }),
            Err(cause) => {
                let why = format!("your evaluator failed: {}", one_line(&clip(&cause, 200)));
                tracing::warn!("{} {why}", self.session);
                Judgement::new(Verdict::ask(), why)
            }
        }
    }
}

async fn ask_in_process(evaluator: Arc<dyn Evaluator>, call: Arc<ToolCall>) -> Result<Option<Verdict>, String> {
    let task = tokio::task::spawn_blocking(move || evaluator.evaluate(&call));
    tokio::time::timeout(PATIENCE, task).await.map_err(|_| silence())?.map_err(|_| "it panicked".into())
}

async fn ask_url(outbound: &Outbound, url: &Url, call: &ToolCall) -> Result<Option<Verdict>, String> {
    #[derive(Deserialize)]
    struct Answer {
        // Null passes, but an answer with no such key is nonsense.
        #[serde(deserialize_with = "Option::deserialize")]
        verdict: Option<Permission>,
        reason_code: Option<String>,
    }

    let mut response = outbound.post_json(url, RawJson::of(call).text().into())?.send().await.map_err(describe)?;
    if !response.status().is_success() {
        return Err(format!("it answered with status {}", response.status().as_u16()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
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
