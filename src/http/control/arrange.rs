//! What a test sets up before its client runs.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::contract::fault::{FaultSpec, FaultView};
use crate::engine::Settings;
use crate::http::extract::{Body, Document};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::Data;
use crate::http::request::Request;
use crate::http::{gates, openapi, routes};
use crate::permission::auto::{RuleFile, RuleParams};
use crate::runtime::Workspace;
use crate::runtime::control::redact_url;
use crate::runtime::outbound::{EndpointParams, NewEndpoint};
use crate::runtime::resources::dreams;
use crate::scenario::{self, DreamScript, Scenario};
use crate::wire::check;
use crate::wire::chunks::LongJson;
use crate::wire::decode::decode;
use crate::wire::error::ApiResult;
use crate::wire::json::{Json, RawJson};
use crate::wire::shapes::{Nothing, OneOrMany};

const CONTROL: Handling = Handling::CONTROL;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new(
            "POST /_mock/reset",
            "Go back to the fixtures or the checkpoint, and end all streams",
            Handling { makes_workspace: false, ..CONTROL },
            reset,
        )
        .needs_no_room(),
        Operation::new(
            "POST /_mock/checkpoint",
            "Let the resources of now outlast each reset",
            CONTROL,
            set_checkpoint,
        ),
        Operation::new("DELETE /_mock/checkpoint", "Let a reset go back to the fixtures", CONTROL, clear_checkpoint),
        Operation::new("POST /_mock/scenarios", "Add one scenario or a list", CONTROL, add_scenarios),
        Operation::new(
            "GET /_mock/scenarios",
            "List scenarios in the order in which they are tried",
            CONTROL,
            list_scenarios,
        ),
        Operation::new("DELETE /_mock/scenarios", "Remove the scenarios that were posted", CONTROL, clear_scenarios),
        Operation::new(
            "PUT /_mock/evaluator",
            "Replace the workspace's rules and evaluator URL",
            CONTROL,
            set_evaluator,
        ),
        Operation::new("GET /_mock/settings", "Get the settings", CONTROL, read_settings),
        Operation::new("PATCH /_mock/settings", "Change some settings", CONTROL, patch_settings).needs_no_room(),
        Operation::new("POST /_mock/faults", "Add one fault or a list", CONTROL, add_faults),
        Operation::new("GET /_mock/faults", "List faults, with how often each has fired", CONTROL, list_faults),
        Operation::new("DELETE /_mock/faults", "Remove all faults", CONTROL, clear_faults),
        Operation::new("POST /_mock/dreams", "Script the next dream that has no script", CONTROL, add_dream),
        Operation::new("POST /_mock/webhooks", "Add a webhook endpoint", CONTROL, add_webhook),
        Operation::new(
            "POST /_mock/environments/{environment_id}/key",
            "Issue an environment key for a self-hosted worker",
            CONTROL,
            issue_key,
        ),
    ]
}

fn reset(request: &Request, (): ()) -> ApiResult<Json<Nothing>> {
    request.mock.reset(gates::key(&request.head.headers).unwrap_or_default());
    Ok(Json::of(&Nothing {}))
}

fn set_checkpoint(request: &Request, (): ()) -> ApiResult<Json<Nothing>> {
    request.workspace()?.set_checkpoint();
    Ok(Json::of(&Nothing {}))
}

fn clear_checkpoint(request: &Request, (): ()) -> ApiResult<Json<Nothing>> {
    request.workspace()?.clear_checkpoint();
    Ok(Json::of(&Nothing {}))
}

/// Makes a change that only a request can bring into play.
pub(super) fn arrange<T>(request: &Request, change: impl FnOnce(&Workspace) -> ApiResult<T>) -> ApiResult<T> {
    let workspace = request.workspace()?;
    let result = change(workspace)?;
    workspace.traffic.note_arrangement();
    Ok(result)
}

/// A scenario as it was written.
#[derive(Serialize)]
struct PostedScenario(RawJson);

impl JsonSchema for PostedScenario {
    fn schema_name() -> Cow<'static, str> {
        "PostedScenario".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        openapi::as_posted::<Scenario>()
    }
}

fn as_posted(scenarios: &[Arc<Scenario>]) -> LongJson<Data<PostedScenario>> {
    let sources: Vec<RawJson> = scenarios.iter().map(|scenario| scenario.source.clone()).collect();
    Data::long(sources.into_iter())
}

fn add_scenarios(
    request: &Request,
    document: Document<OneOrMany<Scenario>>,
) -> ApiResult<LongJson<Data<PostedScenario>>> {
    arrange(request, |workspace| {
        let scenarios = scenario::parse(&document.value, &mut request.compiler())?;
        workspace.setup.add_scenarios(&scenarios);
        Ok(as_posted(&scenarios))
    })
}

fn list_scenarios(request: &Request, (): ()) -> ApiResult<LongJson<Data<PostedScenario>>> {
    Ok(as_posted(&request.workspace()?.setup.current().scenarios))
}

fn clear_scenarios(request: &Request, (): ()) -> ApiResult<LongJson<Data<PostedScenario>>> {
    request.workspace()?.setup.clear_scenarios();
    list_scenarios(request, ())
}

#[derive(Deserialize, JsonSchema)]
struct EvaluatorParams {
    #[serde(default)]
    rules: Vec<RuleParams>,
    url: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct EvaluatorView {
    /// As they were posted.
    #[schemars(with = "Option<Vec<RawJson>>")]
    rules: Value,
    /// Without its user, password and query string.
    url: Option<String>,
}

fn set_evaluator(request: &Request, document: Document<EvaluatorParams>) -> ApiResult<Json<EvaluatorView>> {
    let EvaluatorParams { rules, url } = decode(&document.value)?;
    let url = url.map(|url| check::web_url("url", &url)).transpose()?;
    let posted_rules = document.value.get("rules").cloned().unwrap_or(json!([]));
    let view = EvaluatorView { rules: posted_rules, url: url.as_ref().map(redact_url) };
    arrange(request, |workspace| {
        workspace.setup.set_evaluator(RuleFile { rules }.compile(&mut request.compiler())?, url);
        Ok(Json::of(&view))
    })
}

fn read_settings(request: &Request, (): ()) -> ApiResult<Json<Settings>> {
    Ok(Json::of(&request.workspace()?.setup.current().settings))
}

fn patch_settings(request: &Request, patch: Document<Settings>) -> ApiResult<Json<Settings>> {
    if patch.value == json!({}) {
        return read_settings(request, ());
    }
    arrange(request, |workspace| Ok(Json::of(&workspace.setup.patch_settings(&patch.value)?)))
}

fn add_faults(request: &Request, document: Document<OneOrMany<FaultSpec>>) -> ApiResult<LongJson<Data<FaultView>>> {
    let specs = match &document.value {
        Value::Array(several) => several,
        one => std::slice::from_ref(one),
    };
    arrange(request, |workspace| workspace.faults.lock().add(specs, &routes::PATTERNS))?;
    list_faults(request, ())
}

fn list_faults(request: &Request, (): ()) -> ApiResult<LongJson<Data<FaultView>>> {
    let faults = request.workspace()?.faults.clone();
    Ok(Data::long((0..).map_while(move |index| faults.lock().views().nth(index).map(RawJson::of))))
}

fn clear_faults(request: &Request, (): ()) -> ApiResult<LongJson<Data<FaultView>>> {
    request.workspace()?.faults.lock().clear();
    list_faults(request, ())
}

#[derive(Serialize, JsonSchema)]
struct DreamScripts {
    /// How many scripts wait for a dream.
    waiting: usize,
}

fn add_dream(request: &Request, document: Document<DreamScript>) -> ApiResult<Json<DreamScripts>> {
    let script = decode(&document.value)?;
    arrange(request, |workspace| {
        let waiting = dreams::add_script(&mut workspace.resources.lock(), script)?;
        Ok(Json::of(&DreamScripts { waiting }))
    })
}

fn add_webhook(request: &Request, Body(params): Body<EndpointParams>) -> ApiResult<Json<NewEndpoint>> {
    arrange(request, |workspace| Ok(Json::of(&workspace.webhooks.add_endpoint(params)?)))
}

#[derive(Serialize, JsonSchema)]
struct EnvironmentKey {
    key: String,
}

fn issue_key(request: &Request, (): ()) -> ApiResult<Json<EnvironmentKey>> {
    let key = request.mock.issue_environment_key(request.workspace()?, request.param("environment_id")?)?;
    Ok(Json::of(&EnvironmentKey { key }))
}
