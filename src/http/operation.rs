//! An operation: a route, who may call it, and a handler whose types describe it.

use axum::http::Method;
use axum::http::request::Parts;
use bytes::Bytes;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::reply::{Output, Reply};
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::contract::Sender;
use crate::project::parse_document;
use crate::runtime::{Caller, Mock, SessionHandle, Workspace};
use crate::wire::decode::{decode, decode_query};
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::json;
use crate::wire::page::{List, Order, Page, PageQuery, Paging};
use crate::wire::shapes::Nothing;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Access {
    ApiKey,
    EnvironmentKey,
    AnyKey,
    /// The handler gets no workspace.
    Open,
    /// The same, but the path must hold the inspector's token.
    InspectorToken,
}

type Handler = Box<dyn Fn(&mut Call) -> ApiResult<Reply> + Send + Sync>;
/// Gives the part of an OpenAPI operation that a type stands for.
pub type Describe = fn(&mut SchemaGenerator) -> Value;

pub struct Operation {
    pub method: Method,
    pub path: &'static str,
    pub summary: &'static str,
    pub access: Access,
    /// It stores nothing, or frees room, so it works when the state is at its limit.
    pub needs_no_room: bool,
    pub handler: Handler,
    pub input: Describe,
    pub output: Describe,
}

impl Operation {
    pub fn access(&mut self, access: Access) -> &mut Self {
        self.access = access;
        self
    }

    pub fn needs_no_room(&mut self) -> &mut Self {
        self.needs_no_room = true;
        self
    }
}

#[derive(Default)]
pub struct Routes {
    pub operations: Vec<Operation>,
}

impl Routes {
    /// `route` is a method and a path.
    pub fn add<I: Input + 'static, O: Output + 'static>(
        &mut self,
        route: &'static str,
        summary: &'static str,
        handler: fn(&mut Call, I) -> ApiResult<O>,
    ) -> &mut Operation {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let method: Method = method.parse().unwrap_or_default();
        let index = self.operations.len();
        self.operations.push(Operation {
            needs_no_room: method == Method::GET || method == Method::DELETE,
            method,
            path,
            summary,
            access: Access::ApiKey,
            handler: Box::new(move |call| I::read(call).and_then(|input| handler(call, input)).map(O::into_reply)),
            input: I::describe,
            output: O::describe,
        });
        &mut self.operations[index]
    }
}

/// One request, as a handler sees it.
pub struct Call<'a> {
    pub mock: &'a Mock,
    pub caller: Option<&'a Caller>,
    pub head: &'a Parts,
    pub body: &'a Bytes,
    pub template: &'static str,
    pub sender: Sender,
    /// A refusal is already a finding of its own, or is no mistake of the client's.
    pub is_accounted_for: bool,
}

impl<'a> Call<'a> {
    pub fn workspace(&self) -> ApiResult<&'a std::sync::Arc<Workspace>> {
        self.caller.map(|caller| &caller.workspace).ok_or_else(|| ApiError::new(401, "Authentication failed"))
    }

    pub fn is_worker(&self) -> bool {
        self.caller.is_some_and(|caller| caller.environment.is_some())
    }

    pub fn params(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let segments = self.template.split('/').zip(self.head.uri.path().split('/'));
        segments.filter(|(name, _)| name.starts_with('{')).map(|(_, value)| value)
    }

    /// The first and the last id in the path. With one id, they are the same.
    pub fn ids(&self) -> [&'a str; 2] {
        [self.params().next(), self.params().last()].map(Option::unwrap_or_default)
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The session that the path names. A worker sees only those of its environment.
    pub fn session(&self) -> ApiResult<SessionHandle> {
        let [id, _] = self.ids();
        let session = self.workspace()?.session(id)?;
        let environment = self.caller.and_then(|caller| caller.environment);
        ensure(environment.is_none_or(|own| own == session.environment()), || SessionSpec::not_found(id))
            .map(|()| session)
    }

    pub fn paging(&self, list: List, query: PageQuery, order: Option<Order>) -> ApiResult<Paging> {
        Paging::new(list, query, order, self.workspace()?.setup().settings.page_size)
    }

    /// Cuts a page, and notes whether the client follows the list to its end.
    pub fn page(
        &self,
        list: List,
        query: PageQuery,
        order: Option<Order>,
        cut: impl FnOnce(&Paging) -> ApiResult<Page>,
    ) -> ApiResult<Page> {
        let paging = self.paging(list, query, order)?;
        let page = cut(&paging)?;
        self.workspace()?.note_page(list.name, paging.cursor.is_some(), page.has_more() && !paging.limit_was_chosen);
        Ok(page)
    }

    pub fn query<T: DeserializeOwned>(&self) -> ApiResult<T> {
        decode_query(self.head.uri.query().unwrap_or_default())
    }

    /// The SDKs send some POSTs with no body at all.
    pub fn json(&self) -> ApiResult<Value> {
        if self.head.uri.query().is_some() {
            self.query::<Nothing>()?;
        }
        if self.body.is_empty() { Ok(Value::Null) } else { json::parse(self.body) }
    }
}

pub trait Input: Sized {
    fn read(call: &Call) -> ApiResult<Self>;
    fn describe(generator: &mut SchemaGenerator) -> Value;
}

impl Input for () {
    fn read(call: &Call) -> ApiResult<Self> {
        decode::<Nothing>(&call.json()?).map(drop)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({})
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Query<T> {
    fn read(call: &Call) -> ApiResult<Self> {
        call.query().map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let schema = T::json_schema(generator).to_value();
        let parameters = schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
            let name = if schema["type"] == "array" { format!("{name}[]") } else { name.clone() };
            json!({ "name": name, "in": "query", "schema": schema })
        });
        json!({ "parameters": parameters.collect::<Vec<_>>() })
    }
}

pub struct Body<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Body<T> {
    fn read(call: &Call) -> ApiResult<Self> {
        decode(&call.json()?).map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        json!({ "requestBody": { "content": { "application/json": { "schema": generator.subschema_for::<T>() } } } })
    }
}

/// A body of the control API, in JSON or YAML, that the handler reads itself. `T` only describes it.
pub struct Document<T>(pub Value, pub std::marker::PhantomData<T>);

impl<T: JsonSchema> Input for Document<T> {
    fn read(call: &Call) -> ApiResult<Self> {
        call.query::<Nothing>()?;
        let is_yaml = call.header("content-type").is_some_and(|kind| kind.contains("yaml"));
        parse_document(call.body, is_yaml).map(|value| Self(value, std::marker::PhantomData))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let media = json!({ "schema": generator.subschema_for::<T>() });
        json!({ "requestBody": { "required": true, "content": { "application/json": media, "application/yaml": media } } })
    }
}
