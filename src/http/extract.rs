//! What handlers take.

use std::marker::PhantomData;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::request::Request;
use crate::project::parse_document;
use crate::wire::decode::{decode, decode_listing_query};
use crate::wire::error::ApiResult;
use crate::wire::shapes::Nothing;

pub trait FromRequest: Sized {
    fn read(request: &Request) -> ApiResult<Self>;
    /// The `parameters` or `requestBody` of the OpenAPI operation.
    fn describe(generator: &mut SchemaGenerator) -> Value;
}

/// No query and no fields.
impl FromRequest for () {
    fn read(request: &Request) -> ApiResult<Self> {
        decode::<Nothing>(&request.json()?)?;
        Ok(())
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({})
    }
}

/// Any query and any body.
pub struct Unread;

impl FromRequest for Unread {
    fn read(_: &Request) -> ApiResult<Self> {
        Ok(Self)
    }

    fn describe(_: &mut SchemaGenerator) -> Value {
        json!({ "requestBody": { "content": { "application/json": { "schema": { "type": "object" } } } } })
    }
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> FromRequest for Query<T> {
    fn read(request: &Request) -> ApiResult<Self> {
        request.query().map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let schema = T::json_schema(generator).to_value();
        let parameters = schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, schema)| json!({ "name": name, "in": "query", "schema": schema }));
        json!({ "parameters": parameters.collect::<Vec<_>>() })
    }
}

/// Observed: the lists of sessions and of their events answer an unknown key with the valid ones.
pub struct ListingQuery<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> FromRequest for ListingQuery<T> {
    fn read(request: &Request) -> ApiResult<Self> {
        decode_listing_query(request.head.uri.query().unwrap_or_default()).map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        Query::<T>::describe(generator)
    }
}

pub struct Body<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> FromRequest for Body<T> {
    fn read(request: &Request) -> ApiResult<Self> {
        decode(&request.json()?).map(Self)
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        json!({ "requestBody": { "content": { "application/json": { "schema": generator.subschema_for::<T>() } } } })
    }
}

impl<Q: DeserializeOwned + JsonSchema, B: DeserializeOwned + JsonSchema> FromRequest for (Query<Q>, Body<B>) {
    fn read(request: &Request) -> ApiResult<Self> {
        Ok((Query::read(request)?, Body(decode(&request.json_beside_a_query()?)?)))
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let mut described = Body::<B>::describe(generator);
        described["parameters"] = Query::<Q>::describe(generator)["parameters"].take();
        described
    }
}

/// A body of the control API, in JSON or YAML, that the handler reads itself. `T` only describes it.
pub struct Document<T> {
    pub value: Value,
    described_by: PhantomData<T>,
}

impl<T: JsonSchema> FromRequest for Document<T> {
    fn read(request: &Request) -> ApiResult<Self> {
        request.refuse_query()?;
        let value = parse_document(request.body, request.header("content-type").unwrap_or_default(), request.room())?;
        Ok(Self { value, described_by: PhantomData })
    }

    fn describe(generator: &mut SchemaGenerator) -> Value {
        let media = json!({ "schema": generator.subschema_for::<T>() });
        json!({ "requestBody": { "required": true, "content": { "application/json": media, "application/yaml": media } } })
    }
}
