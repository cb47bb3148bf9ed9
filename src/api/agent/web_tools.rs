//! The options that only `web_fetch` and `web_search` take.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::builtin::Builtin;
use super::domains;
use super::domains::Paths;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::shapes::{Shorthand, tagged};
use crate::wire::time::time_zone;

/// ISO 3166-1.
const COUNTRIES: &str = "\
    AD AE AF AG AI AL AM AO AQ AR AS AT AU AW AX AZ BA BB BD BE BF BG BH BI BJ BL BM BN BO BQ BR BS BT BV BW BY BZ \
    CA CC CD CF CG CH CI CK CL CM CN CO CR CU CV CW CX CY CZ DE DJ DK DM DO DZ EC EE EG EH ER ES ET FI FJ FK FM FO \
    FR GA GB GD GE GF GG GH GI GL GM GN GP GQ GR GS GT GU GW GY HK HM HN HR HT HU ID IE IL IM IN IO IQ IR IS IT JE \
    JM JO JP KE KG KH KI KM KN KP KR KW KY KZ LA LB LC LI LK LR LS LT LU LV LY MA MC MD ME MF MG MH MK ML MM MN MO \
    MP MQ MR MS MT MU MV MW MX MY MZ NA NC NE NF NG NI NL NO NP NR NU NZ OM PA PE PF PG PH PK PL PM PN PR PS PT PW \
    PY QA RE RO RS RU RW SA SB SC SD SE SG SH SI SJ SK SL SM SN SO SR SS ST SV SX SY SZ TC TD TF TG TH TJ TK TL TM \
    TN TO TR TT TV TW TZ UA UG UM US UY UZ VA VC VE VG VI VN VU WF WS YE YT ZA ZM ZW";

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
            ApiError::field("allowed_domains", "Only one of allowed_domains or blocked_domains may be set.")
        })?;
        let sources = url_sources.map(|sources| sources.resolve(custom_names)).transpose()?;
        let url_sources = fetches.then_some(sources);
        let options = WebOptions { allowed_domains, blocked_domains, max_content_tokens, url_sources, user_location };
        Ok(Some(Box::new(options)))
    }
}

impl WebOptions {
    /// Empty if the tool has no such list.
    pub fn allowed_domains(&self) -> &[String] {
        self.allowed_domains.as_deref().unwrap_or_default()
    }

    pub fn has_allowed_domains(&self) -> bool {
        self.allowed_domains.is_some()
    }

    pub fn blocked_domains(&self) -> &[String] {
        self.blocked_domains.as_deref().unwrap_or_default()
    }

    /// Whether `web_fetch` may open a URL that the user has written.
    pub fn takes_urls_from_user(&self) -> bool {
        self.sources().is_none_or(|sources| sources.user_input != Some(UrlSource::None))
    }

    /// Whether it may open one that it finds in a result of this tool.
    pub fn takes_urls_from(&self, tool: &str, is_custom: bool) -> bool {
        let Some(sources) = self.sources() else { return true };
        let names = |tools: &[ToolReference]| tools.iter().any(|ToolReference::ToolReference { name }| name == tool);
        match if is_custom { &sources.client_tool_results } else { &sources.server_tool_results } {
            None | Some(UrlSource::All) => true,
            Some(UrlSource::None) => false,
            Some(UrlSource::Only { tools }) => names(tools),
            Some(UrlSource::Except { tools }) => !names(tools),
        }
    }

    fn sources(&self) -> Option<&UrlSources> {
        self.url_sources.as_ref()?.as_ref()
    }

    pub fn permits(&self, url: &url::Url) -> bool {
        self.allowed_domains.as_ref().is_none_or(|allowed| domains::covers(allowed, url))
            && !self.blocked_domains.as_ref().is_some_and(|blocked| domains::covers(blocked, url))
    }

    pub(super) fn review(&self, tool: Builtin) -> ApiResult<()> {
        let paths = if tool == Builtin::WebSearch { Paths::Allowed } else { Paths::Refused };
        for (field, list) in [("allowed_domains", &self.allowed_domains), ("blocked_domains", &self.blocked_domains)] {
            if let Some(list) = list {
                domains::check_list(field, list, paths)?;
            }
        }
        ensure(self.max_content_tokens != Some(0), || ApiError::field("max_content_tokens", "must be positive"))?;
        let Some(UserLocation::Approximate { country, timezone, .. }) = self.user_location.as_deref() else {
            return Ok(());
        };
        ensure(country.as_ref().is_none_or(|country| COUNTRIES.split(' ').any(|code| code == country)), || {
            ApiError::field("user_location.country", "not a country the search provider supports")
                .hint("use a two-letter country code in upper case, such as GB")
        })?;
        ensure(timezone.as_ref().is_none_or(|name| time_zone(name).is_some()), || {
            ApiError::field("user_location.timezone", "must be an IANA time zone, such as Europe/Paris")
        })
    }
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
