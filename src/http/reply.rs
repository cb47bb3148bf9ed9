//! What handlers give back.

use std::io;
use std::marker::PhantomData;

use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use crate::wire::json::RawJson;
use crate::wire::page::Page;

pub enum Reply {
    Now(Response),
    Later(BoxFuture<'static, Response>),
}

pub trait Output {
    fn into_reply(self) -> Reply;
    /// The `content` of the OpenAPI response.
    fn describe(generator: &mut SchemaGenerator) -> Value;
}

pub fn response(content_type: HeaderValue, body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    *response.headers_mut() = axum::http::HeaderMap::with_capacity(6);
    response.headers_mut().insert(CONTENT_TYPE, content_type);
    response
}

pub fn json_response(json: RawJson) -> Response {
    response(const { HeaderValue::from_static("application/json") }, Bytes::from_owner(json))
}

/// Serialised JSON, which `T` describes.
pub struct Json<T>(RawJson, PhantomData<T>);

impl<T> Json<T> {
    pub fn of(value: &impl Serialize) -> Self {
        RawJson::of(value).into()
    }
}

impl<T> From<RawJson> for Json<T> {
    fn from(json: RawJson) -> Self {
        Self(json, PhantomData)
    }
}

impl<T: JsonSchema> Output for Json<T> {
    fn into_reply(self) -> Reply {
        Reply::Now(json_response(self.0))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        json!({ "application/json": { "schema": generator.subschema_for::<T>() } })
    }
}

impl Output for Page {
    fn into_reply(self) -> Reply {
        Json::<Self>::of(&self).into_reply()
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<Self>::describe(generator)
    }
}

/// JSON that is worth waiting for.
pub struct Pending<T>(pub BoxFuture<'static, Json<T>>);

impl<T: JsonSchema + 'static> Output for Pending<T> {
    fn into_reply(self) -> Reply {
        Reply::Later(Box::pin(async { json_response(self.0.await.0) }))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<T>::describe(generator)
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Data<T> {
    pub data: Vec<T>,
}

pub struct EventStream(pub BoxStream<'static, io::Result<Bytes>>);

impl Output for EventStream {
    fn into_reply(self) -> Reply {
        let mut response =
            response(HeaderValue::from_static("text/event-stream"), axum::body::Body::from_stream(self.0));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache, no-transform"));
        Reply::Now(response)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "text/event-stream": {} })
    }
}

/// A response of any media type.
impl Output for Response {
    fn into_reply(self) -> Reply {
        Reply::Now(self)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "*/*": {} })
    }
}
