//! Tells apart the runs of a client that uses one key for all of them, as a service or a test's function does.
//!
//! Each run has a workspace of its own. A request goes to the run that made an id in its path or its query. Any other
//! goes to the newest run. That is right as long as only one run at a time is starting, which means that its client has
//! yet to name a session.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::Instant;

use super::handle::WorkspaceHandle;
use super::state::Workspace;
use crate::findings::words_in;
use crate::wire::id::Id;

#[derive(Default)]
pub struct RunRouter {
    table: Mutex<RunTable>,
    /// A request has come that named no run, and that the newest run may not have made.
    has_guessed: AtomicBool,
    /// When the client last sent anything but a read, for any run.
    last_write: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct RunTable {
    by_id: HashMap<Box<str>, Arc<RoutedRun>>,
    /// Oldest first.
    under_way: Vec<Arc<RoutedRun>>,
    /// It may have ended.
    newest: Option<Arc<RoutedRun>>,
}

pub struct RoutedRun {
    pub workspace: Arc<WorkspaceHandle>,
    has_started: watch::Sender<bool>,
    has_had_company: AtomicBool,
    /// An effect has come that fits a call of this run, and one of another.
    shares_an_effect: AtomicBool,
}

/// What kind of request is to be routed.
#[derive(Clone, Copy, PartialEq)]
pub enum RoutedRequest {
    AboutASession,
    OtherOfTheApi,
    /// A test makes these at any time, and not only while its run starts.
    Control,
}

impl RoutedRun {
    /// Ends when its client names one of its sessions.
    pub async fn started(&self) {
        self.has_started.subscribe().wait_for(|has_started| *has_started).await.ok();
    }

    /// Whether another run was under way at any of its time.
    pub fn has_had_company(&self) -> bool {
        self.has_had_company.load(Ordering::Relaxed)
    }

    pub fn shares_an_effect(&self) -> bool {
        self.shares_an_effect.load(Ordering::Relaxed)
    }

    pub(super) fn note_shared_effect(&self) {
        self.shares_an_effect.store(true, Ordering::Relaxed);
    }
}

impl RunRouter {
    /// Makes it the newest run.
    pub fn add(self: &Arc<Self>, handle: Arc<WorkspaceHandle>) -> Arc<RoutedRun> {
        let mut table = self.table.lock();
        table.under_way.iter().for_each(|other| other.has_had_company.store(true, Ordering::Relaxed));
        let run = Arc::new(RoutedRun {
            workspace: handle,
            has_started: watch::Sender::new(false),
            has_had_company: AtomicBool::new(!table.under_way.is_empty()),
            shares_an_effect: AtomicBool::new(false),
        });
        let (router, owner) = (Arc::downgrade(self), Arc::downgrade(&run));
        let note_id = move |id: Id| {
            if let Some((router, owner)) = router.upgrade().zip(owner.upgrade()) {
                router.table.lock().by_id.insert(id.as_str().into(), owner);
            }
        };
        run.workspace
            .executor
            .post(|workspace: &mut Workspace| workspace.resources.on_new_id = Some(Box::new(note_id)));
        table.under_way.push(run.clone());
        table.newest = Some(run.clone());
        run
    }

    /// Requests still reach it by the ids for which `is_kept` holds.
    pub fn end(&self, run: &Arc<RoutedRun>, is_kept: impl Fn(&str) -> bool) {
        let mut table = self.table.lock();
        table.under_way.retain(|other| !Arc::ptr_eq(other, run));
        table.by_id.retain(|id, owner| !Arc::ptr_eq(owner, run) || is_kept(id));
    }

    /// `target` is the path and the query. `None` before the first run.
    pub fn route(&self, target: &str, request: RoutedRequest) -> Option<Arc<WorkspaceHandle>> {
        let table = self.table.lock();
        if let Some(owner) = words_in(target.as_bytes()).find_map(|word| table.by_id.get(word)) {
            if request == RoutedRequest::AboutASession {
                owner.has_started.send_replace(true);
            }
            return Some(owner.workspace.clone());
        }
        let newest = table.newest.as_ref()?;
        let is_a_guess = match request {
            // No run has the session, so any run refuses it.
            RoutedRequest::AboutASession => false,
            RoutedRequest::OtherOfTheApi => *newest.has_started.borrow(),
            RoutedRequest::Control => true,
        };
        self.has_guessed.fetch_or(is_a_guess && !table.under_way.is_empty(), Ordering::Relaxed);
        Some(newest.workspace.clone())
    }

    pub fn note_write(&self) {
        *self.last_write.lock() = Some(Instant::now());
    }

    pub fn last_write(&self) -> Option<Instant> {
        *self.last_write.lock()
    }

    /// If not, runs of this client must go one at a time.
    pub fn can_tell_runs_apart(&self) -> bool {
        !self.has_guessed.load(Ordering::Relaxed)
    }

    /// After a service's start, whose requests say nothing about its runs.
    #[cfg(feature = "cli")]
    pub fn forget_guesses(&self) {
        self.has_guessed.store(false, Ordering::Relaxed);
    }

    pub fn under_way(&self) -> Vec<Arc<RoutedRun>> {
        self.table.lock().under_way.clone()
    }

    pub(super) fn newest(&self) -> Option<Arc<WorkspaceHandle>> {
        Some(self.table.lock().newest.as_ref()?.workspace.clone())
    }
}
