//! Which test uses a workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::http::extract::Body;
use crate::http::handling::Handling;
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::runtime::Workspace;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::wire::text::clip;

const CONTROL: Handling = Handling::CONTROL;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("PUT /_mock/test", "Say which test uses the workspace, until the next reset", CONTROL, set_test)
            .needs_no_room(),
        Operation::new("GET /_mock/test", "Get the test's name, and whether it has used the API", CONTROL, read_test),
    ]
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

fn read_test(request: &Request, (): ()) -> ApiResult<Json<TestView>> {
    Ok(test_view(request.workspace()?))
}

fn test_view(workspace: &Workspace) -> Json<TestView> {
    let name = workspace.name.lock().clone();
    Json::of(&TestView { name, has_made_requests: workspace.traffic.has_had_a_request() })
}

fn set_test(request: &Request, Body(TestParams { name, saves_html }): Body<TestParams>) -> ApiResult<Json<TestView>> {
    let workspace = request.workspace()?;
    *workspace.name.lock() = name.map(|name| clip(&name, 500).into());
    if saves_html {
        workspace.prepare_to_save_a_page(&request.mock.shared.meter);
    }
    Ok(test_view(workspace))
}
