//! What a test sets up before its client runs.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::Settings;
use crate::http::extract::{Body, Document};
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::reply::{Data, Later};
use crate::http::request::Request;
use crate::http::{gates, openapi, routes};
use crate::model;
use crate::model::{DreamScript, Scenario};
use crate::permission::auto::{RuleFile, RuleParams};
use crate::wire::check;
use crate::wire::chunks::LongJson;
use crate::wire::decode::decode;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json::{Json, RawJson};
use crate::wire::redact::redact_for_a_file;
use crate::wire::redact::redact_url;
use crate::wire::shapes::{Nothing, OneOrMany};
use crate::workspace::faults::{FaultSpec, FaultView};
use crate::workspace::resources::dreams;
use crate::workspace::{EndpointParams, NewEndpoint, Workspace};

const CONTROL: Handling = Handling::CONTROL;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::without_workspace(
            "POST /_mock/reset",
            "Go back to the fixtures or the checkpoint, and end all streams",
            Handling { makes_workspace: false, steers_runs: true, ..CONTROL },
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
        Operation::new(
            "GET /_mock/scenarios/improvised",
            "The turns that were improvised, as scenarios",
            CONTROL,
            list_improvised,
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

fn reset(request: &Request, (): ()) -> ApiResult<Later<Nothing>> {
    let (app, key) = (request.app.clone(), gates::key(&request.head.headers).unwrap_or_default().to_vec());
    let workspace = request.caller.map(|caller| caller.workspace.id);
    Ok(Later(Box::pin(async move {
        app.reset(&key, workspace).await;
        Ok(Json::of(&Nothing {}))
    })))
}

fn set_checkpoint(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<Nothing>> {
    workspace.set_checkpoint();
    Ok(Json::of(&Nothing {}))
}

fn clear_checkpoint(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<Nothing>> {
    workspace.clear_checkpoint();
    Ok(Json::of(&Nothing {}))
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
    workspace: &mut Workspace,
    request: &Request,
    document: Document<OneOrMany<Scenario>>,
) -> ApiResult<LongJson<Data<PostedScenario>>> {
    let scenarios = model::parse(&document.value, &mut request.compiler())?;
    workspace.setup.add_scenarios(&scenarios);
    if scenarios.iter().any(|scenario| !scenario.optional) {
        workspace.await_a_request();
    }
    Ok(as_posted(&scenarios))
}

fn list_scenarios(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<LongJson<Data<PostedScenario>>> {
    Ok(as_posted(&workspace.setup.scenarios))
}

#[derive(Serialize, JsonSchema)]
struct ImprovisedScenarios {
    /// Of the latest 100 turns. People commit these, so they have no secret.
    #[schemars(with = "Vec<Scenario>")]
    data: Vec<Value>,
    /// The same, as a file for `scenarios/`.
    yaml: String,
}

fn list_improvised(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<ImprovisedScenarios>> {
    // A message with no stream open waits a moment before it is played.
    workspace.catch_up_all_sessions();
    let mut data = workspace.turns.improvised_scenarios();
    redact_for_a_file(&mut data);
    let yaml = serde_saphyr::to_string(&data).map_err(|error| ApiError::mock(500, error))?;
    Ok(Json::of(&ImprovisedScenarios { data, yaml }))
}

fn clear_scenarios(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<LongJson<Data<PostedScenario>>> {
    workspace.setup.clear_scenarios();
    list_scenarios(workspace, request, ())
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

fn set_evaluator(
    workspace: &mut Workspace,
    request: &Request,
    document: Document<EvaluatorParams>,
) -> ApiResult<Json<EvaluatorView>> {
    let EvaluatorParams { rules, url } = decode(&document.value)?;
    let url = url.map(|url| check::web_url("url", &url)).transpose()?;
    let posted_rules = document.value.get("rules").cloned().unwrap_or(json!([]));
    let view = EvaluatorView { rules: posted_rules, url: url.as_ref().map(redact_url) };
    workspace.setup.set_evaluator(RuleFile { rules }.compile(&mut request.compiler())?, url);
    workspace.await_a_request();
    Ok(Json::of(&view))
}

fn read_settings(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<Json<Settings>> {
    Ok(Json::of(&workspace.setup.current.settings))
}

fn patch_settings(
    workspace: &mut Workspace,
    request: &Request,
    patch: Document<Settings>,
) -> ApiResult<Json<Settings>> {
    if patch.value == json!({}) {
        return read_settings(workspace, request, ());
    }
    let settings = Json::of(workspace.setup.patch_settings(&patch.value)?);
    workspace.await_a_request();
    Ok(settings)
}

fn add_faults(
    workspace: &mut Workspace,
    request: &Request,
    document: Document<OneOrMany<FaultSpec>>,
) -> ApiResult<LongJson<Data<FaultView>>> {
    let specs = match &document.value {
        Value::Array(several) => several,
        one => std::slice::from_ref(one),
    };
    workspace.faults.add(specs, &routes::PATTERNS)?;
    if workspace.faults.views().any(|fault| !fault.optional) {
        workspace.await_a_request();
    }
    list_faults(workspace, request, ())
}

fn list_faults(workspace: &mut Workspace, _: &Request, (): ()) -> ApiResult<LongJson<Data<FaultView>>> {
    let views: Vec<FaultView> = workspace.faults.views().cloned().collect();
    Ok(Data::long(views.into_iter().map(|view| RawJson::of(&view))))
}

fn clear_faults(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<LongJson<Data<FaultView>>> {
    workspace.faults.clear();
    list_faults(workspace, request, ())
}

#[derive(Serialize, JsonSchema)]
struct DreamScripts {
    /// How many scripts wait for a dream.
    waiting: usize,
}

fn add_dream(workspace: &mut Workspace, _: &Request, document: Document<DreamScript>) -> ApiResult<Json<DreamScripts>> {
    let script = decode(&document.value)?;
    let waiting = dreams::add_script(&mut workspace.resources, script)?;
    workspace.await_a_request();
    Ok(Json::of(&DreamScripts { waiting }))
}

fn add_webhook(
    workspace: &mut Workspace,
    _: &Request,
    Body(params): Body<EndpointParams>,
) -> ApiResult<Json<NewEndpoint>> {
    let endpoint = workspace.webhooks.add_endpoint(params, &workspace.shared.ids)?;
    workspace.await_a_request();
    Ok(Json::of(&endpoint))
}

#[derive(Serialize, JsonSchema)]
struct EnvironmentKey {
    key: String,
}

fn issue_key(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Json<EnvironmentKey>> {
    let environment = workspace.resources.environments.get(request.param("environment_id")?)?;
    let key = request.app.registry.issue_environment_key(&*request.handle()?, environment)?;
    Ok(Json::of(&EnvironmentKey { key }))
}
