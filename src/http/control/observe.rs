//! What a test can learn: health, decisions, the journal and the report.

use axum::http::HeaderValue;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::{FindingRule, Palette, Report, Standard};
use crate::engine::view::DecisionView;
use crate::http::extract::Query;
use crate::http::handling::{Authorization, Effort, Handling};
use crate::http::inspector::page_of_workspace;
use crate::http::operation::Operation;
use crate::http::reply::{Data, IntoReply, Reply};
use crate::http::request::Request;
use crate::http::response::response;
use crate::runtime::control::JournalView;
use crate::wire::chunks::LongJson;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;

const CONTROL: Handling = Handling::CONTROL;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /_mock/health", "Readiness and version", CONTROL, health)
            .authorization(Authorization::None)
            .effort(Effort::None),
        Operation::new(
            "GET /_mock/sessions/{session_id}/decisions",
            "For each call: the policy, its source, the verdict and why",
            CONTROL,
            decisions,
        ),
        Operation::new("GET /_mock/requests", "The journal", CONTROL, journal),
        Operation::new("GET /_mock/report", "What the client got wrong", CONTROL, report),
    ]
}

#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
    version: &'static str,
}

fn health(_: &Request, (): ()) -> ApiResult<Json<Health>> {
    Ok(Json::of(&Health { status: "ok", version: env!("CARGO_PKG_VERSION") }))
}

fn decisions(request: &Request, (): ()) -> ApiResult<LongJson<Data<DecisionView<'static>>>> {
    let session = request.session()?;
    let count = session.catch_up_and_read(|session, _| session.calls().count());
    Ok(Data::long(session.decisions(0..count)))
}

fn journal(request: &Request, (): ()) -> ApiResult<LongJson<JournalView>> {
    Ok(request.workspace()?.journal.lock().view())
}

#[derive(Deserialize, JsonSchema)]
struct ReportQuery {
    format: Option<Format>,
    /// Rules to waive. Repeat it, or set names apart with commas.
    #[serde(default)]
    #[serde(alias = "allow[]")]
    allow: Vec<String>,
    /// Warnings fail too.
    #[serde(default)]
    strict: bool,
    /// Adds `no_requests` if something was arranged and no request followed. The test helpers ask for this.
    #[serde(default)]
    needs_requests: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Text,
    Junit,
    /// The inspector's view, as one file.
    Html,
}

enum FormattedReport {
    Json(Json<Report>),
    /// With its media type.
    Text(&'static str, String),
}

impl IntoReply for FormattedReport {
    fn into_reply(self) -> Reply {
        match self {
            Self::Json(json) => json.into_reply(),
            Self::Text(kind, body) => Reply::Now(response(HeaderValue::from_static(kind), body)),
        }
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let mut content = Json::<Report>::describe(generator);
        for kind in ["text/plain", "application/xml", "text/html"] {
            content[kind] = json!({ "schema": { "type": "string" } });
        }
        content
    }
}

fn report(request: &Request, Query(query): Query<ReportQuery>) -> ApiResult<FormattedReport> {
    let names = query.allow.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
    let allowed = names.map(FindingRule::parse).collect::<ApiResult<Vec<_>>>()?;
    let workspace = request.workspace()?;
    let mut findings = workspace.findings_if_stopped();
    if query.needs_requests
        && let Some(finding) = workspace.traffic.finding_if_stopped()
    {
        findings.add(finding);
    }
    let report = Report::new(findings, Standard { allowed, is_strict: query.strict });
    Ok(match query.format.unwrap_or(Format::Json) {
        Format::Json => FormattedReport::Json(Json::of(&report)),
        Format::Text => FormattedReport::Text("text/plain; charset=utf-8", report.text(Palette::PLAIN)),
        Format::Junit => FormattedReport::Text("application/xml", report.junit()),
        Format::Html => FormattedReport::Text("text/html; charset=utf-8", page_of_workspace(request, &report)?),
    })
}
