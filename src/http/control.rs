//! The control API, with which a test arranges the mock and learns what its client did.

use axum::http::HeaderValue;
use axum::response::Response;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::operation::{Access, Body, Call, Document, Query, Routes};
use super::reply::{Data, Json, Output, Reply, response};
use super::{gates, openapi};
use crate::contract::{FindingRule, Report};
use crate::engine::{Settings, view::DecisionView};
use crate::permission::auto::{RuleFile, RuleParams};
use crate::runtime::{EndpointParams, FaultSpec, FaultView, JournalView, redact_url};
use crate::scenario::{self, Scenario};
use crate::wire::check;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json::{Object, RawJson, object_of};
use crate::wire::shapes::{Nothing, OneOrMany};

pub fn register(routes: &mut Routes) {
    routes.add("GET /_mock/health", "Readiness and version", health).access(Access::Open);
    routes
        .add("GET /_mock/openapi.json", "This description", |_, ()| Ok(Json::<Object>::of(&openapi::document())))
        .access(Access::Open);
    routes.add("POST /_mock/reset", "Go back to the fixtures, and end the workspace's streams", reset).needs_no_room();
    routes.add("POST /_mock/scenarios", "Add one scenario or a list", add_scenarios);
    routes.add("GET /_mock/scenarios", "List scenarios in the order in which they are tried", list_scenarios);
    routes.add("DELETE /_mock/scenarios", "Remove the scenarios that were posted", clear_scenarios);
    routes.add("PUT /_mock/evaluator", "Replace the workspace's rules and evaluator URL", set_evaluator);
    routes.add("GET /_mock/settings", "Get the settings", |call, ()| {
        Ok(Json::<Settings>::of(&call.workspace()?.setup().settings))
    });
    routes.add("PATCH /_mock/settings", "Change some settings", change_settings).needs_no_room();
    routes.add("POST /_mock/faults", "Add one fault or a list", add_faults);
    routes.add("GET /_mock/faults", "List faults, with how often each has fired", list_faults);
    routes.add("DELETE /_mock/faults", "Remove all faults", clear_faults);
    routes.add("POST /_mock/sessions/{session_id}/release", "End a hold", release).needs_no_room();
    routes.add("POST /_mock/sessions/{session_id}/emit", "Push a raw event", emit);
    routes.add(
        "GET /_mock/sessions/{session_id}/decisions",
        "For each call: the policy, its source, the verdict and why",
        decisions,
    );
    routes.add("GET /_mock/requests", "The journal", |call, ()| {
        Ok(Json::<JournalView>::of(&call.workspace()?.journal.lock().view()))
    });
    routes.add("GET /_mock/report", "What the client got wrong", report);
    routes.add("POST /_mock/webhooks", "Add a webhook endpoint", add_webhook);
    routes.add(
        "POST /_mock/environments/{environment_id}/key",
        "Issue an environment key for a self-hosted worker",
        issue_key,
    );
}

fn health(_: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    Ok(Json::of(&json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") })))
}

fn reset(call: &mut Call, (): ()) -> ApiResult<Json<Nothing>> {
    call.mock.reset(gates::key(&call.head.headers).unwrap_or_default());
    Ok(Json::of(&Nothing {}))
}

fn sources(scenarios: &[std::sync::Arc<Scenario>]) -> Json<Data<RawJson>> {
    Json::of(&Data { data: scenarios.iter().map(|scenario| &scenario.source).collect() })
}

fn add_scenarios(
    call: &mut Call,
    Document(document, _): Document<OneOrMany<Scenario>>,
) -> ApiResult<Json<Data<RawJson>>> {
    let scenarios = scenario::parse(&document)?;
    call.workspace()?.add_scenarios(&scenarios);
    Ok(sources(&scenarios))
}

fn list_scenarios(call: &mut Call, (): ()) -> ApiResult<Json<Data<RawJson>>> {
    Ok(sources(&call.workspace()?.setup().scenarios))
}

fn clear_scenarios(call: &mut Call, (): ()) -> ApiResult<Json<Data<RawJson>>> {
    call.workspace()?.clear_scenarios();
    list_scenarios(call, ())
}

#[derive(Deserialize, JsonSchema)]
struct EvaluatorParams {
    #[serde(default)]
    rules: Vec<RuleParams>,
    url: Option<String>,
}

fn set_evaluator(call: &mut Call, Document(document, _): Document<EvaluatorParams>) -> ApiResult<Json<Object>> {
    let EvaluatorParams { rules, url } = decode(&document)?;
    let url = url.map(|url| check::web_url("url", &url)).transpose()?;
    let echo = json!({ "rules": document.get("rules").unwrap_or(&json!([])), "url": url.as_ref().map(redact_url) });
    let compiled = RuleFile { rules }.compile()?;
    let (rules, compiled_bytes) = (compiled.rules, compiled.pattern_bytes);
    let weight = compiled_bytes + call.body.len() + 4096 * rules.len();
    call.workspace()?.set_evaluator(rules, url, weight);
    Ok(Json::of(&echo))
}

fn change_settings(call: &mut Call, Document(patch, _): Document<Settings>) -> ApiResult<Json<Settings>> {
    let merge = |current: &Settings| {
        let mut fields = object_of(current);
        fields.extend(decode::<Object>(&patch)?);
        // Null goes back to the default.
        fields.retain(|_, value| !value.is_null());
        let settings: Settings = decode(&Value::Object(fields))?;
        settings.check().map(|()| settings)
    };
    call.workspace()?.change_settings(merge).map(|settings| Json::of(&settings))
}

fn add_faults(
    call: &mut Call,
    Document(document, _): Document<OneOrMany<FaultSpec>>,
) -> ApiResult<Json<Data<FaultView>>> {
    let specs = document.as_array().map_or(std::slice::from_ref(&document), Vec::as_slice);
    call.workspace()?.faults.lock().add(specs)?;
    list_faults(call, ())
}

fn list_faults(call: &mut Call, (): ()) -> ApiResult<Json<Data<FaultView>>> {
    Ok(Json::of(&Data { data: call.workspace()?.faults.lock().views() }))
}

fn clear_faults(call: &mut Call, (): ()) -> ApiResult<Json<Data<FaultView>>> {
    call.workspace()?.faults.lock().clear();
    list_faults(call, ())
}

fn release(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    let released = call.session()?.play(|state, _| crate::engine::lifecycle::release(&mut state.session));
    ensure(released > 0, || ApiError::mock(400, "the session has not reached a hold"))?;
    Ok(Json::of(&json!({ "released": released })))
}

fn emit(call: &mut Call, Body(event): Body<Object>) -> ApiResult<Json<Object>> {
    call.session()?
        .play(|state, cx| crate::engine::lifecycle::emit(&mut state.session, event, cx))
        .map(|json| json.into_raw().into())
}

fn decisions(call: &mut Call, (): ()) -> ApiResult<Json<Data<DecisionView<'static>>>> {
    Ok(call
        .session()?
        .play(|state, _| Json::of(&Data { data: crate::engine::view::decisions(&state.session).collect() })))
}

#[derive(Deserialize, JsonSchema)]
struct ReportQuery {
    format: Option<Format>,
    /// Rules to waive. Repeat it, or set names apart with commas.
    #[serde(default)]
    allow: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Json,
    Text,
    Junit,
}

struct FormattedReport(Report, Format);

impl Output for FormattedReport {
    fn into_reply(self) -> Reply {
        let typed = |kind, body: String| -> Response { response(HeaderValue::from_static(kind), body) };
        match self.1 {
            Format::Json => Json::<Report>::of(&self.0).into_reply(),
            Format::Text => Reply::Now(typed("text/plain; charset=utf-8", self.0.to_string())),
            Format::Junit => Reply::Now(typed("application/xml", self.0.junit())),
        }
    }

    fn describe(generator: &mut schemars::SchemaGenerator) -> Value {
        let mut content = Json::<Report>::describe(generator);
        (content["text/plain"], content["application/xml"]) = (json!({}), json!({}));
        content
    }
}

fn report(call: &mut Call, Query(query): Query<ReportQuery>) -> ApiResult<FormattedReport> {
    let names = query.allow.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
    let allowed = names.map(FindingRule::parse).collect::<ApiResult<Vec<FindingRule>>>()?;
    Ok(FormattedReport(Report::new(call.workspace()?.findings(), &allowed), query.format.unwrap_or(Format::Json)))
}

fn add_webhook(call: &mut Call, Body(params): Body<EndpointParams>) -> ApiResult<Json<Object>> {
    call.workspace()?.add_webhook(params).map(|(id, secret)| Json::of(&json!({ "id": id, "secret": secret })))
}

fn issue_key(call: &mut Call, (): ()) -> ApiResult<Json<Object>> {
    let workspace = call.workspace()?;
    let environment = workspace
        .resources
        .lock()
        .environments
        .get(call.ids()[0])
        .map(|record| (record.id, record.body.is_self_hosted()));
    let (id, is_self_hosted) = environment?;
    ensure(is_self_hosted, || ApiError::mock(400, "only a self_hosted environment has keys"))?;
    Ok(Json::of(&json!({ "key": call.mock.issue_environment_key(workspace, id) })))
}
