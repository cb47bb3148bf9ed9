//! What a test can learn: health, decisions, the request log and the report. It also says here what it is called.

use axum::http::HeaderValue;
use axum::response::Response;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::view;
use crate::engine::view::DecisionView;
use crate::findings::{FailPolicy, FindingRule, Findings, Palette, Report, RequestLogView, judge, junit, parse_strict};
use crate::http::extract::{Body, Query};
use crate::http::gates;
use crate::http::handling::{Authorization, Handling};
use crate::http::operation::Operation;
use crate::http::reply::{Data, IntoReply, Later, Reply};
use crate::http::request::Request;
use crate::http::response::{json_response, response};
use crate::inspector::html::page_of_workspace;
use crate::wire::chunks::LongJson;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Json, RawJson};
use crate::wire::redact::REDACTED;
use crate::wire::text::clip;
use crate::workspace::Workspace;

const CONTROL: Handling = Handling::CONTROL;
/// A shorter key is no secret, and would be found in ordinary words.
const SHORTEST_HIDDEN_KEY: usize = 8;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::without_workspace("GET /_mock/health", "Readiness and version", CONTROL, health)
            .authorization(Authorization::None),
        Operation::new(
            "GET /_mock/sessions/{session_id}/decisions",
            "For each call: the policy, its source, the verdict and why",
            CONTROL,
            decisions,
        ),
        Operation::new("GET /_mock/requests", "The request log", CONTROL, requests),
        Operation::new("GET /_mock/report", "What the client got wrong", CONTROL, report),
        Operation::new("GET /_mock/check", "Whether the test passes, and the text to show", CONTROL, check),
        Operation::new("PUT /_mock/test", "Say which test uses the workspace, until the next reset", CONTROL, set_test)
            .needs_no_room(),
        Operation::new("GET /_mock/test", "Get the test's name, and whether it has used the API", CONTROL, read_test),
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

fn decisions(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<LongJson<Data<DecisionView>>> {
    let decisions: Vec<DecisionView> = view::decisions(request.session(workspace)?.catch_up().session()).collect();
    Ok(Data::long(decisions.into_iter().map(|decision| RawJson::of(&decision))))
}

fn requests(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<LongJson<RequestLogView>> {
    Ok(workspace.client.log.view())
}

#[derive(Deserialize, JsonSchema)]
struct ReportQuery {
    format: Option<Format>,
    /// Rules to waive. Repeat it, or set names apart with commas.
    #[serde(default)]
    #[serde(alias = "allow[]")]
    allow: Vec<String>,
    /// `true` makes warnings fail too. It takes the same values as `AGENTS_MOCK_STRICT`.
    #[serde(default)]
    strict: String,
    /// Adds `no_requests` if something was arranged and no request followed. The test helpers ask for this.
    #[serde(default)]
    needs_requests: bool,
    /// Leaves out what the last `check` or case has told. The helpers ask for this after a test's teardown.
    #[serde(default)]
    only_new: bool,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Text,
    Junit,
    /// The inspector's view, as one file.
    Html,
}

struct FormattedReport(BoxFuture<'static, ApiResult<Response>>);

impl IntoReply for FormattedReport {
    fn into_reply(self) -> Reply {
        Reply::Later(self.0)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let mut content = Json::<Report>::describe(generator);
        for kind in ["text/plain", "application/xml", "text/html"] {
            content[kind] = json!({ "schema": { "type": "string" } });
        }
        content
    }
}

fn report(_: &mut Workspace, request: &Request, Query(query): Query<ReportQuery>) -> ApiResult<FormattedReport> {
    let (format, app) = (query.format.unwrap_or(Format::Json), request.app.clone());
    let write = move |workspace: &mut Workspace, report: Report, key: Option<&str>| {
        let (kind, text) = match format {
            Format::Json => return Ok(json_response(RawJson::of(&report))),
            Format::Text => ("text/plain; charset=utf-8", report.text(Palette::PLAIN)),
            Format::Junit => ("application/xml", junit("agents-mock", report.junit_cases())),
            Format::Html => {
                let runs = app.tests.page(workspace.id);
                ("text/html; charset=utf-8", page_of_workspace(workspace, runs.as_deref(), &report, key)?)
            }
        };
        Ok(response(HeaderValue::from_static(kind), text))
    };
    Ok(FormattedReport(judge_workspace(request, query, false, write)?))
}

/// What a test helper needs. It prints the text, if there is any, and fails the test unless it is ok.
#[derive(Serialize, JsonSchema)]
struct CheckView {
    ok: bool,
    /// Empty if there is no finding.
    text: String,
}

fn check(_: &mut Workspace, request: &Request, Query(query): Query<ReportQuery>) -> ApiResult<Later<CheckView>> {
    ensure(query.format.is_none(), || ApiError::field("format", "only /_mock/report has formats"))?;
    let write = |_: &mut Workspace, report: Report, _: Option<&str>| {
        let is_clean = report.ok && report.findings.is_empty();
        Ok(Json::of(&CheckView {
            ok: report.ok,
            text: if is_clean { String::new() } else { report.text(Palette::PLAIN) },
        }))
    };
    Ok(Later(judge_workspace(request, query, true, write)?))
}

/// It takes more than one job, since other keys have workspaces of their own. `write` gets the key, if that is to be hidden.
fn judge_workspace<T: Send + 'static>(
    request: &Request,
    query: ReportQuery,
    is_a_check: bool,
    write: impl FnOnce(&mut Workspace, Report, Option<&str>) -> ApiResult<T> + Send + 'static,
) -> ApiResult<BoxFuture<'static, ApiResult<T>>> {
    let names = query.allow.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
    let allowed = names.map(FindingRule::parse).collect::<ApiResult<Vec<_>>>()?;
    let policy = FailPolicy { allowed, is_strict: parse_strict(&query.strict), ..FailPolicy::default() };
    let key = gates::key(&request.head.headers).filter(|key| key.len() >= SHORTEST_HIDDEN_KEY);
    let key = key.and_then(|key| String::from_utf8(key.into()).ok());
    let (registry, handle) = (request.app.registry.clone(), request.handle()?);
    Ok(Box::pin(async move {
        let of_other_keys = registry.findings_of_other_keys().await;
        let judge_now = move |workspace: &mut Workspace| {
            let mut findings = gather_findings(workspace, of_other_keys, &query);
            if is_a_check {
                workspace.note_check(&findings);
            }
            // A key can have any form, so only the request that asks for the report can tell it.
            if let Some(key) = &key {
                findings.redact(|text| text.replace(key, REDACTED));
            }
            write(workspace, judge(findings, None, &policy), key.as_deref())
        };
        handle.executor.run(judge_now).await
    }))
}

fn gather_findings(workspace: &mut Workspace, of_other_keys: Findings, query: &ReportQuery) -> Findings {
    if query.only_new {
        let mut findings = workspace.findings_since_the_last_check();
        findings.merge(workspace.leave_out_what_was_reported(&of_other_keys));
        return findings;
    }
    let mut findings = workspace.findings_if_stopped();
    findings.merge(of_other_keys);
    findings.extend(workspace.finding_of_no_requests().filter(|_| query.needs_requests));
    findings
}

#[derive(Deserialize, JsonSchema)]
struct TestParams {
    /// The inspector shows it in place of the key.
    name: Option<String>,
    /// Keeps deleted sessions and the runs of cases, for `report?format=html`.
    #[serde(default)]
    saves_html: bool,
}

#[derive(Serialize, JsonSchema)]
struct TestView {
    name: Option<String>,
    /// If not, there is nothing to save.
    has_made_requests: bool,
}

fn read_test(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<TestView>> {
    Ok(test_view(workspace))
}

fn test_view(workspace: &Workspace) -> Json<TestView> {
    let name = workspace.name.clone();
    Json::of(&TestView { name, has_made_requests: workspace.has_had_a_request() })
}

fn set_test(
    workspace: &mut Workspace,
    request: &Request,
    Body(TestParams { name, saves_html }): Body<TestParams>,
) -> ApiResult<Json<TestView>> {
    workspace.name = name.map(|name| clip(&name, 500).into());
    if saves_html {
        request.app.tests.prepare_to_save_a_page(workspace);
    }
    Ok(test_view(workspace))
}
