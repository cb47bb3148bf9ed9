//! The list of models.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::api::model_list::{Lifecycle, ModelInfo};
use crate::http::extract::Query;
use crate::http::operation::Operation;
use crate::http::reply::Either;
use crate::http::request::Request;
use crate::http::stubbing::{TAKES_STUBS, stubbed_or};
use crate::wire::check;
use crate::wire::error::ApiResult;
use crate::workspace::Workspace;

pub fn operations() -> Vec<Operation> {
    vec![
        Operation::new("GET /v1/models", "List models", TAKES_STUBS, list),
        Operation::new("GET /v1/models/{model_id}", "Get a model", TAKES_STUBS, retrieve),
    ]
}

fn retrieve(workspace: &mut Workspace, request: &Request, (): ()) -> ApiResult<Either<ModelInfo>> {
    stubbed_or(workspace, request, || ModelInfo::find(request.param("model_id")?))
}

#[derive(Deserialize, JsonSchema)]
struct ListQuery {
    after_id: Option<String>,
    before_id: Option<String>,
    #[serde(default, rename = "lifecycle[]", alias = "lifecycle")]
    lifecycle: Vec<Lifecycle>,
    limit: Option<usize>,
}

impl ListQuery {
    fn keeps(&self, model: &ModelInfo) -> bool {
        if self.lifecycle.is_empty() {
            model.lifecycle != Lifecycle::Retired
        } else {
            self.lifecycle.contains(&model.lifecycle)
        }
    }
}

#[derive(Serialize, JsonSchema)]
struct ModelList {
    data: Vec<ModelInfo>,
    first_id: Option<&'static str>,
    has_more: bool,
    last_id: Option<&'static str>,
}

fn list(workspace: &mut Workspace, request: &Request, Query(query): Query<ListQuery>) -> ApiResult<Either<ModelList>> {
    stubbed_or(workspace, request, || page(&query))
}

fn page(query: &ListQuery) -> ApiResult<ModelList> {
    let limit = query.limit.unwrap_or(20);
    check::range("limit", limit, 1, 1000)?;
    check::count("lifecycle", query.lifecycle.len(), 0, 3)?;
    let start = query.after_id.as_deref().map(ModelInfo::position).transpose()?.map_or(0, |position| position + 1);
    let end = query.before_id.as_deref().map(ModelInfo::position).transpose()?.unwrap_or(usize::MAX);
    let mut data: Vec<_> =
        ModelInfo::all().into_iter().take(end).skip(start).filter(|model| query.keeps(model)).collect();
    let excess = data.len().saturating_sub(limit);
    if query.before_id.is_some() {
        data.drain(..excess);
    }
    data.truncate(limit);
    let (first_id, last_id) = (data.first().map(|model| model.id), data.last().map(|model| model.id));
    Ok(ModelList { data, first_id, has_more: excess > 0, last_id })
}
