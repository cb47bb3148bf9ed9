//! What a test arranges in a workspace, and what it can learn from it afterwards.

mod faults;
mod finding_log;
mod journal;
mod posted;
mod recorder;
mod redact;
mod setup_store;
mod stubs;
mod traffic;

pub use self::faults::Faults;
pub use self::finding_log::FindingLog;
pub use self::journal::{Exchange, ExchangeKind, ExchangeView, Journal, JournalView, KeptBody};
pub use self::recorder::Recorder;
pub use self::redact::{Redaction, redact_for_a_person, redact_url, redact_urls_in};
pub use self::setup_store::SetupStore;
pub use self::stubs::Stubs;
pub use self::traffic::Traffic;
