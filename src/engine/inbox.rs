//! Consumes queued events. An event enters the log when it takes effect, not when it was sent.

use std::sync::Arc;

use super::call::{Call, Ending, State};
use super::thread::Script;
use super::{Context, Effect, Mark, PRIMARY, Session};
use crate::api::session::client_event::{ClientEvent, ConfirmationResult};
use crate::permission::ToolName;
use crate::scenario::{self, Grade, Prompt, Selection, Step, Steps};
use crate::wire::id::Id;
use crate::wire::json::{Object, RawJson};
use crate::wire::text::clip;
use crate::wire::time::Timestamp;

pub(super) struct Queued {
    pub id: Id,
    pub serial: i64,
    pub due: Option<Timestamp>,
    /// The call that it answers, or the thread that it interrupts.
    pub target: Option<usize>,
    pub input: ClientEvent,
    pub fields: Object,
    pub echo: RawJson,
}

impl Queued {
    /// While it waits, an event is kept typed, as a tree and as text.
    pub fn weight(echo: &RawJson) -> usize {
        3 * echo.text().len() + 2048
    }

    pub fn is_interrupt(&self) -> bool {
        matches!(self.input, ClientEvent::Interrupt { .. })
    }

    pub fn answered_call(&self) -> Option<usize> {
        self.target.filter(|_| !self.is_interrupt())
    }

    /// A prompt, or the system message that trails one.
    fn is_for_the_model(&self) -> bool {
        self.target.is_none() && !self.is_interrupt()
    }
}

impl Session {
    pub(super) fn take_queued(&mut self, wanted: impl Fn(&Self, &Queued) -> bool) -> Option<Queued> {
        let queued = self.inbox.remove(self.inbox.iter().position(|queued| wanted(self, queued))?)?;
        self.weight = self.weight.saturating_sub(Queued::weight(&queued.echo));
        Some(queued)
    }

    pub(super) fn consume_answers(&mut self, cx: &mut Context) -> bool {
        let mut consumed = false;
        while let Some(answer) = self.take_queued(|session, queued| session.is_ready_answer(queued, cx)) {
            self.apply_answer(answer, cx);
            consumed = true;
        }
        consumed
    }

    fn is_ready_answer(&self, queued: &Queued, cx: &Context) -> bool {
        let Some(index) = queued.answered_call().filter(|_| cx.has_come(queued.due)) else { return false };
        let call = &self.calls[index];
        // A result must not overtake its confirmation, whatever the delays were when each was sent.
        let is_its_turn = matches!(call.state, State::Awaiting(need) if need.event_type() == queued.input.kind());
        let mut earlier = self.threads[call.thread].calls().take_while(|other| *other != index);
        is_its_turn && !(cx.setup.settings.ordered_answers && earlier.any(|other| self.calls[other].is_blocking()))
    }

    pub(super) fn apply_answer(&mut self, answer: Queued, cx: &mut Context) {
        let Some(call) = answer.answered_call().map(|index| &mut self.calls[index]) else { return };
        call.state = match &answer.input {
            ClientEvent::Confirmation { result: ConfirmationResult::Allow, .. } => Call::permitted(call.runner),
            ClientEvent::Confirmation { deny_message, .. } => {
                let rejected = format!("Permission to use {} has been rejected.", ToolName::parse(&call.tool));
                State::Refused(match deny_message.as_deref() {
                    None | Some("") => rejected,
                    Some(message) => format!("{rejected} Rejection message: {message}"),
                })
            }
            result => {
                call.output.text = result.text();
                State::Closed(Ending::Ran)
            }
        };
        let thread = call.thread;
        self.threads[thread].owes_idle = true;
        self.write_shared(thread, answer.id, answer.fields, cx);
    }

    /// Observed: a message is consumed after the running events, directly before the next model request.
    pub(super) fn consume_prompts(&mut self, cx: &mut Context) {
        let primary = &self.threads[PRIMARY];
        if self.is_over_budget() || primary.scripts.iter().any(|script| script.wait.is_none() && script.is_over()) {
            return;
        }
        // What was sent after an interrupt belongs to the turn after it.
        let interrupt = self.inbox.iter().find(|queued| queued.is_interrupt()).map_or(i64::MAX, |queued| queued.serial);
        while let Some(queued) = self.take_queued(|_, queued| queued.is_for_the_model() && queued.serial < interrupt) {
            if queued.input.is_prompt() {
                self.open_turn(cx);
            }
            self.append(PRIMARY, queued.id, queued.fields, Mark::Plain, cx);
            if queued.input.is_prompt() {
                self.answer_prompt(queued.id, &queued.input, cx);
            }
        }
    }

    fn open_turn(&mut self, cx: &mut Context) {
        if self.threads[PRIMARY].scripts.is_empty() && !self.is_running(PRIMARY) {
            self.turn = self.turn.saturating_add(1);
            // Documented: an update of the session's tools applies from the next turn.
            self.threads[PRIMARY].agent = self.record.body.agent.primary.clone();
        }
        self.run(PRIMARY, cx);
    }

    fn answer_prompt(&mut self, event: Id, input: &ClientEvent, cx: &mut Context) {
        let text = input.text();
        let intent = scenario::without_call_lines(&text);
        if !intent.trim().is_empty() {
            self.weight += intent.len() + size_of::<String>();
            self.intent.push(intent);
        }
        let (steps, grades) = self.choose_steps(event, &text, cx);
        let mut script = Script::new(steps, text.into());
        if let ClientEvent::DefineOutcome(definition) = input {
            script.is_graded = true;
            self.begin_outcome(definition, grades);
        }
        self.threads[PRIMARY].scripts.push_back(script);
    }

    fn choose_steps(&self, event: Id, text: &str, cx: &mut Context) -> (Steps, Arc<[Grade]>) {
        let agent = &self.record.body.agent.primary.config.name;
        let prompt = Prompt { text, agent, metadata: &self.record.metadata, turn: self.turn };
        let closest = match scenario::select(&cx.setup.scenarios, &prompt) {
            Selection::Matched(scenario) => return (scenario.steps.clone(), scenario.grades.clone()),
            Selection::Missed(closest) => Some(closest),
            Selection::NoScenarios => None,
        };
        let steps = match scenario::call_lines(text) {
            Ok(calls) if !calls.is_empty() => Arc::from([Step { calls, ..Step::default() }]),
            Ok(_) => {
                cx.effects.extend(closest.map(|closest| Effect::Unmatched { event, closest }));
                Step::saying(format!("You said: {}", clip(text, 200)))
            }
            Err(cause) => {
                let steps = Step::saying(format!("agents-mock: {cause}"));
                cx.effects.push(Effect::Unplayable { event, cause });
                steps
            }
        };
        (steps, Arc::default())
    }
}
