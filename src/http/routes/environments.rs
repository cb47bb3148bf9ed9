//! Environments.

use crate::api::environment::{Environment, EnvironmentCreate, EnvironmentUpdate};
use crate::api::record::Record;
use crate::http::operation::{Body, Call, Routes};
use crate::http::reply::Json;
use crate::wire::error::ApiResult;

type Stored = Record<Environment>;

pub fn register(routes: &mut Routes) {
    routes.add("POST /v1/environments", "Create an environment", create);
    routes.add("GET /v1/environments", "List environments", super::list::<Stored>);
    routes.add("GET /v1/environments/{environment_id}", "Get an environment", super::retrieve::<Stored>);
    routes.add("POST /v1/environments/{environment_id}", "Update an environment", update);
    routes.add("DELETE /v1/environments/{environment_id}", "Delete an environment", super::delete::<Stored>);
    routes.add("POST /v1/environments/{environment_id}/archive", "Archive an environment", super::archive::<Stored>);
}

fn create(call: &mut Call, Body(create): Body<EnvironmentCreate>) -> ApiResult<Json<Stored>> {
    let (environment, metadata) = create.into_parts()?;
    call.workspace()?.create(environment, metadata).map(Json::from)
}

fn update(call: &mut Call, Body(mut update): Body<EnvironmentUpdate>) -> ApiResult<Json<Stored>> {
    let metadata = update.take_metadata();
    call.workspace()?
        .update(call.ids(), metadata, |environment: &mut Environment| environment.change(update))
        .map(Json::from)
}
