//! One request, as a handler sees it.

use std::sync::Arc;

use axum::http::request::Parts;
use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::app::AppState;
use super::connection::Peer;
use crate::api::record::Resource;
use crate::api::session::SessionSpec;
use crate::api::session::client_event::ClientEvent;
use crate::engine::Author;
use crate::findings::{ClientAction, PageRead, Sender};
use crate::wire::decode::decode_query;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::json;
use crate::wire::limits::PAGE_BYTES;
use crate::wire::page::{List, Page, PageQuery, Paging};
use crate::wire::pattern::Compiler;
use crate::wire::shapes::Nothing;
use crate::workspace::sessions::SessionDriver;
use crate::workspace::{Caller, Workspace, WorkspaceHandle};

/// The values that a path has for the `{names}` of a route.
#[derive(Clone, Copy)]
pub struct PathParams<'a> {
    pub template: &'static str,
    pub path: &'a str,
}

impl<'a> PathParams<'a> {
    pub fn get(self, name: &str) -> Option<&'a str> {
        let mut segments = self.template.split('/').zip(self.path.split('/'));
        segments.find(|(pattern, _)| param_name(pattern) == Some(name)).map(|(_, value)| value)
    }
}

/// `id` for the segment `{id}`.
pub fn param_name(segment: &str) -> Option<&str> {
    segment.strip_prefix('{')?.strip_suffix('}')
}

pub struct Request<'a> {
    pub app: &'a Arc<AppState>,
    pub peer: &'a Peer,
    /// `None` on a route that takes no key, or makes no workspace.
    pub caller: Option<&'a Caller>,
    pub head: &'a Parts,
    pub params: PathParams<'a>,
    pub body: &'a Bytes,
    pub sender: Sender,
    /// False if a fault will lose the response, or has delayed it until the client left.
    pub reaches_client: bool,
    /// As of before the request was handled.
    pub room_for_new_work: ApiResult<()>,
}

impl<'a> Request<'a> {
    /// For work that goes on after the handler's own job.
    pub fn handle(&self) -> ApiResult<Arc<WorkspaceHandle>> {
        self.caller.map(|caller| caller.workspace.clone()).ok_or_else(|| ApiError::new(401, "Authentication failed"))
    }

    pub fn author(&self) -> Author {
        if self.caller.is_some_and(|caller| caller.environment.is_some()) { Author::Worker } else { Author::Client }
    }

    /// A name that the route lacks is a bug of ours.
    pub fn param(&self, name: &str) -> ApiResult<&'a str> {
        let template = self.params.template;
        self.params.get(name).ok_or_else(|| ApiError::mock(500, format_args!("{template} has no parameter {name}")))
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The session that the path names. A worker sees only those of its environment, or the one of its token.
    pub fn session<'w>(&self, workspace: &'w mut Workspace) -> ApiResult<SessionDriver<'w>> {
        let id = self.param("session_id")?;
        let session = workspace.drive(id)?;
        let is_out_of_reach = |caller: &Caller| {
            caller.environment.is_some_and(|own| own != session.session().record.body.environment_id)
                || caller.session.is_some_and(|own| own != session.id)
        };
        if self.caller.is_some_and(is_out_of_reach) {
            return Err(SessionSpec::not_found(id));
        }
        Ok(session)
    }

    pub fn paging(&self, workspace: &Workspace, list: List, query: PageQuery) -> ApiResult<Paging> {
        let mut paging = Paging::new(list, query, workspace.setup.current.settings.page_size)?;
        paging.max_bytes = PAGE_BYTES.min(self.room() / 2);
        Ok(paging)
    }

    /// The memory that handling it may take.
    pub fn room(&self) -> usize {
        self.app.registry.shared.meter.room_to_work()
    }

    pub fn compiler(&self) -> Compiler {
        Compiler::for_a_request(self.room() / 2)
    }

    /// A full server takes no new prompt, and lets answers and interrupts pass.
    pub fn admit(&self, events: &[ClientEvent]) -> ApiResult<()> {
        if events.iter().any(ClientEvent::is_prompt) {
            return self.room_for_new_work.clone();
        }
        self.app.registry.shared.meter.admit_finishing()
    }

    /// Makes a page, and notes whether the client follows the list to its end.
    pub fn page<T>(
        &self,
        workspace: &mut Workspace,
        list: List,
        query: PageQuery,
        make: impl FnOnce(&mut Workspace, &Paging) -> ApiResult<Page<T>>,
    ) -> ApiResult<Page<T>> {
        let paging = self.paging(workspace, list, query)?;
        let page = make(workspace, &paging)?;
        let ought_to_go_on = page.has_more() && !paging.limit_was_chosen && !page.was_cut_short;
        workspace.observe(ClientAction::ReadList(list.name, PageRead::of(&paging, ought_to_go_on)));
        Ok(page)
    }

    pub fn query<T: DeserializeOwned>(&self) -> ApiResult<T> {
        decode_query(self.head.uri.query().unwrap_or_default())
    }

    pub fn refuse_query(&self) -> ApiResult<()> {
        if self.head.uri.query().is_some() {
            self.query::<Nothing>()?;
        }
        Ok(())
    }

    /// The SDKs send some POSTs with no body at all.
    pub fn json(&self) -> ApiResult<Value> {
        self.refuse_query()?;
        self.json_beside_a_query()
    }

    pub fn json_beside_a_query(&self) -> ApiResult<Value> {
        if self.body.is_empty() { Ok(Value::Null) } else { json::parse(self.body) }
    }
}

/// Turns a fixture's alias in a filter into the id that it leads to.
pub fn use_current_id(workspace: &Workspace, filter: &mut Option<String>) {
    *filter = filter.as_deref().map(|id| workspace.setup.fixtures.current_text(id).into());
}
