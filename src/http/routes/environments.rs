//! Environments.

use schemars::JsonSchema;
use serde::Deserialize;

use super::common;
use super::common::{Routed, archive, list, retrieve};
use crate::api::deleted::Deleted;
use crate::api::environment::{Environment, EnvironmentCreate, EnvironmentUpdate};
use crate::api::record::Record;
use crate::http::extract::{Body, Query};
use crate::http::handling::{Beta, Handling, RetryAdvice};
use crate::http::operation::Operation;
use crate::http::request::Request;
use crate::wire::error::ApiResult;
use crate::wire::json::Json;
use crate::workspace::Workspace;
use crate::workspace::resources::{environments, stored};

/// Observed: these routes need no beta header, and are the only ones to refuse an unknown beta. None of their
/// refusals is worth a retry.
pub const ENVIRONMENTS: Handling =
    Handling { beta: Beta::CheckedIfSent, retry_advice: RetryAdvice::Never, ..Handling::API };

type EnvironmentRecord = Record<Environment>;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("POST /v1/environments", "Create an environment", ENVIRONMENTS, create),
        Operation::new("GET /v1/environments", "List environments", ENVIRONMENTS, list::<EnvironmentRecord>),
        Operation::new(
            "GET /v1/environments/{environment_id}",
            "Get an environment",
            ENVIRONMENTS,
            retrieve::<EnvironmentRecord>,
        ),
        Operation::new("POST /v1/environments/{environment_id}", "Update an environment", ENVIRONMENTS, update),
        Operation::new("DELETE /v1/environments/{environment_id}", "Delete an environment", ENVIRONMENTS, delete),
        Operation::new(
            "POST /v1/environments/{environment_id}/archive",
            "Archive an environment",
            ENVIRONMENTS,
            archive::<EnvironmentRecord>,
        )
        .needs_no_room(),
    ]
}

impl Routed for EnvironmentRecord {
    const ID: &'static str = "environment_id";

    fn parent(_: &Request) -> ApiResult<()> {
        Ok(())
    }
}

fn create(
    workspace: &mut Workspace,
    _: &Request,
    Body(create): Body<EnvironmentCreate>,
) -> ApiResult<Json<EnvironmentRecord>> {
    let (environment, metadata) = create.into_parts()?;
    environment.review()?;
    stored::create(&mut workspace.resources, (), environment, metadata)
}

fn update(
    workspace: &mut Workspace,
    request: &Request,
    Body(mut update): Body<EnvironmentUpdate>,
) -> ApiResult<Json<EnvironmentRecord>> {
    let id = request.param("environment_id")?;
    let metadata = update.take_metadata();
    stored::update(&mut workspace.resources, (), id, metadata, |environment: &mut Environment| {
        environment.change(update)
    })
}

#[derive(Deserialize, JsonSchema)]
struct DeleteQuery {
    #[serde(default)]
    force: bool,
}

fn delete(
    workspace: &mut Workspace,
    request: &Request,
    Query(query): Query<DeleteQuery>,
) -> ApiResult<Json<Deleted<Environment>>> {
    if !query.force {
        environments::check_drained(&mut workspace.resources, request.param("environment_id")?)?;
    }
    common::delete::<EnvironmentRecord>(workspace, request, ())
}
