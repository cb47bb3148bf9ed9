//! A step's `advisor`, from what the session's log shows of the advisor's thread.

use std::collections::HashMap;

use super::draft::{ConsultationDraft, Lists, StepPlace, blocks};
use crate::transcript::event::Recorded;

/// The step that consults, by the id of the advisor's thread.
#[derive(Default)]
pub struct Consultations(HashMap<String, StepPlace>);

impl Consultations {
    pub fn add(&mut self, created: &Recorded, place: StepPlace, lists: &mut Lists) {
        if let Some(step) = lists.step(place).filter(|step| step.error.is_none() && step.advisor.is_none()) {
            step.advisor = Some(ConsultationDraft::default());
            self.0.insert(created.text("session_thread_id").into(), place);
        }
    }

    /// Says whether the message was advice. As blocks, it does not depend on the advisor's model.
    pub fn receive(&mut self, message: &Recorded, lists: &mut Lists) -> bool {
        let Some(draft) = self.draft(message.text("from_session_thread_id"), lists) else { return false };
        *draft = ConsultationDraft { advice: Some(blocks(message)), late: draft.hold, ..ConsultationDraft::default() };
        true
    }

    /// Takes an event of any thread but the primary.
    pub fn note_event(&mut self, event: &Recorded, lists: &mut Lists) {
        let draft = self.draft(event.text("session_thread_id"), lists);
        let Some(draft) = draft.filter(|draft| draft.advice.is_none()) else { return };
        match event.stop_reason() {
            "retries_exhausted" => draft.fails = true,
            // It was interrupted, unless its advice is still to come.
            "end_turn" => draft.hold = true,
            _ => {}
        }
    }

    fn draft<'l>(&self, thread: &str, lists: &'l mut Lists) -> Option<&'l mut ConsultationDraft> {
        lists.step(*self.0.get(thread)?)?.advisor.as_mut()
    }
}
