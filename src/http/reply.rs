//! What handlers give back. Each kind of reply describes itself, so none can lack a schema.

use std::io;

use axum::http::HeaderValue;
use axum::http::header::CACHE_CONTROL;
use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

use super::response::{JSON, json_response, response};
use crate::api::session::logged::StreamEvent;
use crate::wire::chunks::LongJson;
use crate::wire::error::ApiResult;
use crate::wire::json::{Json, RawJson};
use crate::wire::page::Page;

pub enum Reply {
    Now(Response),
    Later(BoxFuture<'static, ApiResult<Response>>),
    /// With the chunks of its body, which are made as they are read.
    Long(Response, Box<dyn Iterator<Item = Bytes> + Send>),
    /// With the chunks of its body, until they end or the client leaves.
    Endless(Response, ChunkStream),
}

type ChunkStream = BoxStream<'static, io::Result<Bytes>>;

pub trait IntoReply {
    const IS_STREAM: bool = false;

    fn into_reply(self) -> Reply;
    /// The `content` of the OpenAPI response.
    fn describe(generator: &mut SchemaGenerator) -> Value;
}

impl<T: JsonSchema> IntoReply for Json<T> {
    fn into_reply(self) -> Reply {
        Reply::Now(json_response(self.into_raw()))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        json!({ "application/json": { "schema": generator.subschema_for::<T>() } })
    }
}

impl<T: JsonSchema + 'static> IntoReply for LongJson<T> {
    fn into_reply(mut self) -> Reply {
        let first = self.next().unwrap_or_default();
        if self.is_all_read() {
            return Reply::Now(response(JSON, first));
        }
        Reply::Long(response(JSON, ()), Box::new(std::iter::once(first).chain(self)))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<T>::describe(generator)
    }
}

impl<T: JsonSchema + 'static> IntoReply for Page<T> {
    fn into_reply(self) -> Reply {
        self.into_json().into_reply()
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<Self>::describe(generator)
    }
}

/// A list that is not paged.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Data<T> {
    pub data: Vec<T>,
}

impl<T: Serialize> Data<T> {
    /// Each of the items is the JSON of a `T`.
    pub fn long(items: impl Iterator<Item = RawJson> + Send + Sync + 'static) -> LongJson<Self> {
        LongJson::of(&Self { data: Vec::new() }).with_list("data", items)
    }
}

/// JSON that is worth waiting for.
pub struct Later<T>(pub BoxFuture<'static, ApiResult<Json<T>>>);

impl<T: JsonSchema + 'static> IntoReply for Later<T> {
    fn into_reply(self) -> Reply {
        Reply::Later(Box::pin(async { Ok(json_response(self.0.await?.into_raw())) }))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<T>::describe(generator)
    }
}

pub struct EventStream(pub ChunkStream);

impl IntoReply for EventStream {
    const IS_STREAM: bool = true;

    fn into_reply(self) -> Reply {
        let mut response = response(HeaderValue::from_static("text/event-stream"), ());
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("private, no-cache, no-transform"));
        Reply::Endless(response, self.0)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        json!({ "text/event-stream": { "schema": generator.subschema_for::<StreamEvent>() } })
    }
}

/// A `T`, unless a stub or the request has asked for another response.
pub enum Either<T> {
    Json(Json<T>),
    Other(Response),
}

impl<T: JsonSchema> IntoReply for Either<T> {
    fn into_reply(self) -> Reply {
        match self {
            Self::Json(json) => json.into_reply(),
            Self::Other(response) => Reply::Now(response),
        }
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Json::<T>::describe(generator)
    }
}

/// Bytes of any media type.
pub struct Download(pub Response);

impl IntoReply for Download {
    fn into_reply(self) -> Reply {
        Reply::Now(self.0)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "*/*": { "schema": { "type": "string", "format": "binary" } } })
    }
}
