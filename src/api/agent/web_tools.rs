//! The options that only `web_fetch` and `web_search` take.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builtin::Builtin;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::{Shorthand, tagged};

tagged!(
    #[derive(Serialize)]
    pub enum UserLocation {
        Approximate { city: Option<String>, country: Option<String>, region: Option<String>, timezone: Option<String> },
    }
);

tagged!(
    #[derive(Serialize)]
    enum UrlSource {
        All,
        None,
        Only { tools: Vec<ToolReference> },
        Except { tools: Vec<ToolReference> },
    }
);

tagged!(
    #[derive(Serialize)]
    enum ToolReference {
        ToolReference { name: String },
    }
);

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AllOrNone {
    All,
    None,
}

type UrlSourceParam = Option<Shorthand<AllOrNone, UrlSource>>;

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
pub struct UrlSourcesParams {
    client_tool_results: UrlSourceParam,
    server_tool_results: UrlSourceParam,
    user_input: UrlSourceParam,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
struct UrlSources {
    client_tool_results: Option<UrlSource>,
    server_tool_results: Option<UrlSource>,
    user_input: Option<UrlSource>,
}

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct WebOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    allowed_domains: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked_domains: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_content_tokens: Option<u32>,
    /// Shown, if only as null, for `web_fetch`.
    #[serde(skip_serializing_if = "Option::is_none")]
    url_sources: Option<Option<UrlSources>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_location: Option<Box<UserLocation>>,
}

/// The fields of a `configs` entry that only the web tools accept.
pub struct WebParams {
    pub allowed_domains: Option<Vec<String>>,
    pub blocked_domains: Option<Vec<String>>,
    pub max_content_tokens: Option<u32>,
    pub url_sources: Option<Box<UrlSourcesParams>>,
    pub user_location: Option<Box<UserLocation>>,
}

impl WebParams {
    /// `None` for a tool that is not a web tool.
    pub fn resolve(self, tool: Builtin, custom_names: &[String]) -> ApiResult<Option<Box<WebOptions>>> {
        let Self { allowed_domains, blocked_domains, max_content_tokens, url_sources, user_location } = self;
        let fetches = tool == Builtin::WebFetch;
        let searches = tool == Builtin::WebSearch;
        for (field, is_set, applies) in [
            ("allowed_domains", allowed_domains.is_some(), fetches || searches),
            ("blocked_domains", blocked_domains.is_some(), fetches || searches),
            ("max_content_tokens", max_content_tokens.is_some(), fetches),
            ("url_sources", url_sources.is_some(), fetches),
            ("user_location", user_location.is_some(), searches),
        ] {
            ensure(applies || !is_set, || ApiError::field(field, format_args!("not accepted for {}", tool.name())))?;
        }
        if !fetches && !searches {
            return Ok(None);
        }
        ensure(allowed_domains.is_none() || blocked_domains.is_none(), || {
            ApiError::field("allowed_domains", "cannot be combined with blocked_domains")
        })?;
        check_domains("allowed_domains", allowed_domains.as_deref(), searches)?;
        check_domains("blocked_domains", blocked_domains.as_deref(), searches)?;
        if let Some(UserLocation::Approximate { country: Some(code), .. }) = user_location.as_deref() {
            ensure(code.len() == 2 && code.bytes().all(|byte| byte.is_ascii_uppercase()), || {
                ApiError::field("user_location.country", "must be a two-letter country code in upper case")
            })?;
        }
        let sources = url_sources.map(|sources| sources.resolve(custom_names)).transpose()?;
        let url_sources = fetches.then_some(sources);
        let options = WebOptions { allowed_domains, blocked_domains, max_content_tokens, url_sources, user_location };
        Ok(Some(Box::new(options)))
    }
}

fn check_domains(field: &str, domains: Option<&[String]>, may_have_path: bool) -> ApiResult<()> {
    let Some(domains) = domains else { return Ok(()) };
    check::count(field, domains.len(), 1, 64)?;
    for (index, domain) in domains.iter().enumerate() {
        let host = match domain.split_once('/') {
            Some((host, _path)) if may_have_path => host,
            _ => domain,
        };
        ensure(check::is_bare_host(host), || {
            ApiError::field(format_args!("{field}.{index}"), format_args!("{domain:?} is not a plain host name"))
        })?;
    }
    Ok(())
}

impl UrlSourcesParams {
    fn resolve(self, custom_names: &[String]) -> ApiResult<UrlSources> {
        let sources = UrlSources {
            client_tool_results: source("client_tool_results", self.client_tool_results, custom_names)?,
            server_tool_results: source("server_tool_results", self.server_tool_results, &["web_fetch", "web_search"])?,
            user_input: source::<&str>("user_input", self.user_input, &[])?,
        };
        let all = [&sources.client_tool_results, &sources.server_tool_results, &sources.user_input];
        ensure(all.iter().any(|source| **source != Some(UrlSource::None)), || {
            ApiError::field("url_sources", "at least one source must not be none")
        })?;
        Ok(sources)
    }
}

fn source<S: AsRef<str>>(field: &str, param: UrlSourceParam, known: &[S]) -> ApiResult<Option<UrlSource>> {
    let expand = |short| if short == AllOrNone::All { UrlSource::All } else { UrlSource::None };
    let source = param.map(|param| param.expand(expand));
    if let Some(UrlSource::Only { tools } | UrlSource::Except { tools }) = &source {
        let path = format!("url_sources.{field}.tools");
        check::count(&path, tools.len(), 1, 128)?;
        let mut names = tools.iter().map(|ToolReference::ToolReference { name }| name);
        ensure(check::first_repeat(names.clone()).is_none(), || ApiError::field(&path, "names a tool twice"))?;
        if let Some(name) = names.find(|name| known.iter().all(|known| known.as_ref() != *name)) {
            return Err(ApiError::field(path, format_args!("{name:?} is not a tool of this source")));
        }
    }
    Ok(source)
}
