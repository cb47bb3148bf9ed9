//! An operation: a route, how it is handled, and a handler whose types describe it.

use axum::http::Method;
use schemars::SchemaGenerator;
use serde_json::Value;

use super::extract::FromRequest;
use super::handling::{Authorization, Beta, BodyLimit, Handling};
use super::reply::{IntoReply, Reply};
use super::request::{Request, param_name};
use crate::wire::error::ApiResult;
use crate::workspace::Workspace;

pub enum Handler {
    /// It runs as a job of the request's workspace.
    InWorkspace(InWorkspace),
    /// It runs beside the connections, so it must return at once.
    WithoutWorkspace(WithoutWorkspace),
}

type InWorkspace = Box<dyn Fn(&mut Workspace, &Request) -> ApiResult<Reply> + Send + Sync>;
type WithoutWorkspace = Box<dyn Fn(&Request) -> ApiResult<Reply> + Send + Sync>;
/// Gives the part of an OpenAPI operation that a type stands for.
type Describe = fn(&mut SchemaGenerator) -> Value;

pub struct Operation {
    pub method: Method,
    pub path: &'static str,
    /// The route as a fault names it, such as `POST /v1/sessions/*/events`.
    pub pattern: String,
    pub summary: &'static str,
    pub handling: Handling,
    /// It may take on new work, so it is refused when the server is full.
    pub needs_room: bool,
    pub is_stream: bool,
    /// Also one with another method, or with more after its path.
    pub takes_any_request: bool,
    pub handler: Handler,
    pub describe_input: Describe,
    pub describe_output: Describe,
}

impl Operation {
    /// `route` is a method and a path.
    pub fn new<I: FromRequest + 'static, O: IntoReply + 'static>(
        route: &'static str,
        summary: &'static str,
        handling: Handling,
        handler: fn(&mut Workspace, &Request, I) -> ApiResult<O>,
    ) -> Self {
        let handler: InWorkspace =
            Box::new(move |workspace, request| Ok(handler(workspace, request, I::read(request)?)?.into_reply()));
        Self::described::<I, O>(route, summary, handling, Handler::InWorkspace(handler))
    }

    pub fn without_workspace<I: FromRequest + 'static, O: IntoReply + 'static>(
        route: &'static str,
        summary: &'static str,
        handling: Handling,
        handler: fn(&Request, I) -> ApiResult<O>,
    ) -> Self {
        let handler: WithoutWorkspace = Box::new(move |request| Ok(handler(request, I::read(request)?)?.into_reply()));
        Self::described::<I, O>(route, summary, handling, Handler::WithoutWorkspace(handler))
    }

    fn described<I: FromRequest, O: IntoReply>(
        route: &'static str,
        summary: &'static str,
        handling: Handling,
        handler: Handler,
    ) -> Self {
        let (method, path) = route.split_once(' ').unwrap_or_default();
        let method: Method = method.parse().unwrap_or_default();
        let segments = path.split('/').map(|segment| if param_name(segment).is_some() { "*" } else { segment });
        Self {
            pattern: format!("{method} {}", segments.collect::<Vec<_>>().join("/")),
            needs_room: method != Method::GET && method != Method::DELETE,
            method,
            path,
            summary,
            handling,
            is_stream: O::IS_STREAM,
            takes_any_request: false,
            handler,
            describe_input: I::describe,
            describe_output: O::describe,
        }
    }

    pub fn authorization(mut self, authorization: Authorization) -> Self {
        self.handling.authorization = authorization;
        self
    }

    pub fn beta(mut self, beta: Beta) -> Self {
        self.handling.beta = beta;
        self
    }

    pub fn body_limit(mut self, limit: BodyLimit) -> Self {
        self.handling.body_limit = limit;
        self
    }

    pub fn takes_any_request(self) -> Self {
        Self { takes_any_request: true, ..self }
    }

    pub fn needs_no_room(self) -> Self {
        Self { needs_room: false, ..self }
    }
}
