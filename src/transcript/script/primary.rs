//! Goes through a transcript once, and adds each event to the scenario, the step or the call that would bring it about.
//!
//! An event that has no place where it stands is left out, so that `compare` finds it missing.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::json;

use super::consultations::Consultations;
use super::draft::{
    CallDraft, ConditionsDraft, ErrorDraft, GradeDraft, ListId, Lists, ScenarioDraft, StepDraft, StepPlace, stop, words,
};
use super::placer::Placer;
use super::runs::RunDrafts;
use super::subagent::Subagent;
use super::team::Team;
use crate::api::session::event::Retry;
use crate::api::session::event_type::EventType;
use crate::transcript::client::{Action, ClientMove};
use crate::transcript::event::Recorded;
use crate::transcript::recording::Transcript;
use crate::transcript::thread_key::ThreadKey;
use crate::wire::secrets::REMOVED;

const MATCHED_CHARS: usize = 60;

pub fn script(transcript: &Transcript, moves: &[ClientMove], name: &str) -> Vec<ScenarioDraft> {
    let mut writer = Writer::new(transcript, moves, name);
    for (index, event) in transcript.events.iter().enumerate() {
        match transcript.thread_keys[index] {
            ThreadKey::Primary => writer.note_primarys_event(index, event),
            ThreadKey::Subagent(number) => writer.note_subagents_event(number, event),
            thread_key @ ThreadKey::Run(_) => writer.note_runs_event(thread_key, event),
        }
    }
    writer.finish()
}

struct OpenCall {
    step: StepPlace,
    index: usize,
    /// Whether the server would run it now.
    is_permitted: bool,
    is_custom: bool,
}

struct Writer<'a> {
    transcript: &'a Transcript,
    lists: Lists,
    scenarios: Vec<ScenarioDraft>,
    insertions: Placer,
    /// The indexes of the first events that interrupts caused.
    closings: HashSet<usize>,
    prompts_seen: usize,
    /// Where the next step goes.
    list: Option<ListId>,
    /// With async tools, the lists that can go on. The engine plays the oldest first.
    due_lists: BTreeSet<ListId>,
    last_step: Option<StepPlace>,
    /// The step that the budget has put off. The next request fills it in.
    put_off: Option<StepPlace>,
    is_in_request: bool,
    is_running: bool,
    open_calls: HashMap<&'a str, OpenCall>,
    /// The scenario whose outcome is being worked on.
    graded: Option<usize>,
    team: Team<'a>,
    runs: RunDrafts,
    consultations: Consultations,
    /// The context was compacted ahead of the next step.
    is_compacted: bool,
    has_budget: bool,
    is_at_budget: bool,
}

impl<'a> Writer<'a> {
    fn new(transcript: &'a Transcript, moves: &[ClientMove], name: &str) -> Self {
        let prompts: Vec<_> = moves.iter().filter(|next| transcript.events[next.event].is_prompt()).collect();
        let scenarios = (prompts.iter().zip(1..))
            .map(|(prompt, number)| scenario_for(&transcript.events[prompt.event], number, name))
            .collect();
        Self {
            transcript,
            lists: Lists::default(),
            scenarios,
            insertions: Placer::new(&prompts),
            closings: moves.iter().filter(|next| next.action == Action::Interrupt).map(|next| next.due).collect(),
            prompts_seen: 0,
            list: None,
            due_lists: BTreeSet::new(),
            last_step: None,
            put_off: None,
            is_in_request: false,
            is_running: false,
            open_calls: HashMap::new(),
            graded: None,
            team: Team::new(&transcript.threads),
            runs: RunDrafts::default(),
            consultations: Consultations::default(),
            is_compacted: false,
            has_budget: transcript.has_budget(),
            is_at_budget: false,
        }
    }

    fn finish(mut self) -> Vec<ScenarioDraft> {
        for scenario in &mut self.scenarios {
            scenario.steps = scenario.list.map(|list| self.lists.take(list)).unwrap_or_default();
            for grade in &mut scenario.grades {
                grade.steps = self.lists.take(grade.list);
            }
        }
        self.scenarios
    }

    fn note_primarys_event(&mut self, index: usize, event: &'a Recorded) {
        self.insertions.move_to(index);
        if self.can_only_be_inserted(index, event) {
            self.insertions.insert(event, &mut self.scenarios);
            return;
        }
        self.insertions.note(event, ThreadKey::Primary);
        if self.has_come_to_rest(index, event) {
            self.due_lists.clear();
        }
        match event.kind() {
            "user.message" | "user.define_outcome" => self.begin_scenario(event),
            "span.model_request_start" => {
                self.begin_step();
                self.is_in_request = true;
                self.is_running = true;
            }
            "span.model_request_end" => self.end_request(index, event),
            "session.error" => self.note_error(event),
            "session.thread_created" | "workflow_run.created" => self.note_creation(event),
            "agent.thread_context_compacted" => self.is_compacted = true,
            "agent.thread_message_sent" => self.delegate(event),
            "agent.thread_message_received" if self.consultations.receive(event, &mut self.lists) => {}
            "agent.thread_message_received" => self.team.receive(event, &mut self.lists),
            "span.outcome_evaluation_end" => self.add_grade(event),
            "session.status_idle" | "session.thread_status_idle" => self.note_idle(event),
            "session.thread_status_running" => self.is_running = true,
            "session.updated" if event.json.get("budget").is_some() => self.is_at_budget = false,
            "user.interrupt" => self.note_interrupt(event),
            "user.tool_confirmation" => self.confirm(event),
            _ if event.is_answer() || event.is_servers_result() => self.close_call(event),
            _ => self.add_output(event),
        }
    }

    fn note_subagents_event(&mut self, number: usize, event: &Recorded) {
        self.insertions.note(event, ThreadKey::Subagent(number));
        let subagent = &mut self.team.subagents[number];
        if event.stop_reason() == "budget_reached" && !std::mem::replace(&mut self.is_at_budget, true) {
            subagent.reach_budget(&mut self.lists);
        }
        subagent.note_event(event, &mut self.lists);
        self.consultations.note_event(event, &mut self.lists);
    }

    fn note_runs_event(&mut self, thread_key: ThreadKey, event: &Recorded) {
        self.insertions.note(event, thread_key);
        match event.kind() {
            "workflow_run.phase_started" => self.runs.enter_phase(event, &mut self.lists),
            "session.thread_created" => self.team.add_to_run(event, self.runs.add_agent(event, &mut self.lists)),
            "workflow_run.status_ended" => {
                // A primary that is still at work goes on with that.
                let is_at_rest = !self.is_running && self.open_calls.is_empty();
                if let Some(afterwards) = self.runs.end(event, &mut self.lists).filter(|_| is_at_rest) {
                    self.turn_to(afterwards);
                    self.last_step = None;
                }
            }
            _ => {}
        }
    }

    /// Of a thread or a workflow run, by the primary's last step.
    fn note_creation(&mut self, created: &Recorded) {
        if created.creates_thread() {
            self.team.add(created);
        }
        match self.last_step {
            Some(step) if created.creates_advisor() => self.consultations.add(created, step, &mut self.lists),
            Some(step) if !created.creates_thread() => self.runs.add(created, step, &mut self.lists),
            _ => {}
        }
    }

    /// Whether the model, which was free to make another request, has made none.
    fn has_come_to_rest(&self, index: usize, event: &Recorded) -> bool {
        let is_from_client = event.is_prompt() || (event.is_answer() && !event.is_denied_result());
        let follows_request = || {
            let mut before = self.transcript.primarys_before(index);
            before.next().is_some_and(|(_, last)| last.event_type() == Some(EventType::SpanModelRequestEnd))
        };
        !event.stop_reason().is_empty() || (is_from_client && follows_request())
    }

    fn step(&mut self) -> Option<&mut StepDraft> {
        self.lists.step(self.last_step?)
    }

    fn open_step(&mut self) -> Option<&mut StepDraft> {
        if self.is_in_request { self.step() } else { None }
    }

    /// An unknown event, an error that ends nothing, a request's second message or thought, or a compaction ahead of none.
    fn can_only_be_inserted(&mut self, index: usize, event: &Recorded) -> bool {
        match event.kind() {
            "session.error" => !self.has_failed_request() && !self.has_an_effect(index),
            "agent.message" => self.open_step().is_some_and(|step| step.say.is_some()),
            "agent.thinking" => self.open_step().is_some_and(|step| step.think),
            "agent.thread_context_compacted" => self
                .transcript
                .primarys_from(index + 1)
                .next()
                .is_none_or(|next| next.event_type() != Some(EventType::SpanModelRequestStart)),
            // No run was created.
            "workflow_run.error" => true,
            _ => !event.is_known(),
        }
    }

    /// Whether the last request ended as failed, and its error has yet to come.
    fn has_failed_request(&mut self) -> bool {
        self.step().and_then(|step| step.error.as_ref()).is_some_and(ErrorDraft::is_unseen)
    }

    fn has_an_effect(&self, error: usize) -> bool {
        let mut later = self.transcript.primarys_from(error + 1);
        later.find(|event| !event.is_interrupted_result() && !event.is_denied_result()).is_some_and(|next| {
            next.kind().ends_with("status_rescheduled")
                || next.event_type() == Some(EventType::SessionStatusTerminated)
                || next.stop_reason() == "retries_exhausted"
        })
    }

    fn begin_scenario(&mut self, prompt: &Recorded) {
        let list = self.lists.add();
        self.scenarios[self.prompts_seen].list = Some(list);
        self.turn_to(list);
        self.last_step = None;
        if prompt.event_type() == Some(EventType::UserDefineOutcome) {
            self.graded = Some(self.prompts_seen);
        }
        self.prompts_seen += 1;
    }

    fn turn_to(&mut self, list: ListId) {
        if self.transcript.has_async_tools {
            self.due_lists.insert(list);
        }
        self.list = Some(list);
    }

    fn begin_step(&mut self) {
        self.list = self.due_lists.first().copied().or(self.list);
        let Some(list) = self.list else { return };
        let follows_calls = self.step().is_some_and(|step| !step.calls.is_empty());
        let waits_for = self.team.take_waited_for(follows_calls);
        let place = self.put_off.take().unwrap_or_else(|| self.add_step(list));
        self.lists[place.list][place.index].waits_for = waits_for;
        self.lists[place.list][place.index].compact = std::mem::take(&mut self.is_compacted);
        self.last_step = Some(place);
    }

    fn add_step(&mut self, list: ListId) -> StepPlace {
        self.lists[list].push(StepDraft::default());
        StepPlace { list, index: self.lists[list].len() - 1 }
    }

    fn add_output(&mut self, event: &'a Recorded) {
        let Some(place) = self.last_step else { return };
        let Some(step) = self.open_step() else { return };
        match event.kind() {
            "agent.thinking" => step.think = true,
            "agent.message" => step.say = Some(words(event)),
            _ if event.is_call() => {
                let call = OpenCall {
                    step: place,
                    index: step.calls.len(),
                    is_permitted: event.text("evaluated_permission") == "allow",
                    is_custom: event.event_type() == Some(EventType::AgentCustomToolUse),
                };
                step.calls.push(CallDraft::of(event));
                self.open_calls.insert(event.call(), call);
                self.due_lists.remove(&place.list);
            }
            _ => {}
        }
    }

    fn end_request(&mut self, index: usize, end: &Recorded) {
        let was_interrupted = self.closings.contains(&index);
        // The mock's prices are not the service's, so there a step marks where the budget was reached.
        let tokens = |key: &str| {
            end.json["model_usage"][key].as_u64().filter(|_| !self.has_budget).unwrap_or(0).min(u32::MAX.into())
        };
        let usage = json!({ "input_tokens": tokens("input_tokens"), "output_tokens": tokens("output_tokens") });
        if let Some(step) = self.open_step() {
            if end.json["is_error"] == true {
                *step = StepDraft {
                    waits_for: step.waits_for.take(),
                    compact: step.compact,
                    ..StepDraft::failing(ErrorDraft::unseen(Retry::Retrying))
                };
            }
            step.hold = was_interrupted;
            step.usage = (!was_interrupted).then_some(usage);
        }
        self.is_in_request = false;
    }

    fn note_error(&mut self, event: &Recorded) {
        let mut error = ErrorDraft::of(event);
        if !self.has_failed_request() {
            error.no_request = true;
            self.begin_step();
        }
        if let Some(step) = self.step() {
            step.error = Some(error);
        }
    }

    fn confirm(&mut self, confirmation: &Recorded) {
        if let Some(call) = self.open_calls.get_mut(confirmation.call()) {
            call.is_permitted = !confirmation.is_denial();
        }
    }

    fn close_call(&mut self, result: &Recorded) {
        let Some(open) = self.open_calls.remove(result.call()) else { return };
        let calls = &mut self.lists[open.step.list][open.step.index].calls;
        if result.is_interrupted_result() {
            let runs_on_server = !open.is_custom && !self.transcript.runs_on_worker(&calls[open.index].tool);
            calls[open.index].hold = self.is_running && open.is_permitted && runs_on_server;
        } else if result.is_servers_result() && open.is_permitted && !result.is_denied_result() {
            calls[open.index].set_result(result);
        }
        // With async tools, the model goes back to the work whose results are in.
        if self.open_calls.values().all(|other| other.step != open.step) {
            self.turn_to(open.step.list);
        }
    }

    fn delegate(&mut self, sent: &Recorded) {
        let delegation = self.team.delegate(sent, &mut self.lists);
        if let Some(step) = self.step().filter(|step| step.error.is_none()) {
            step.delegate.extend(delegation);
        }
    }

    fn add_grade(&mut self, end: &Recorded) {
        let Some(scenario) = self.graded else { return };
        let (result, hold) = match end.text("result") {
            "interrupted" if end.text("outcome_evaluation_start_id").is_empty() => return,
            "interrupted" => ("satisfied", true),
            // Whether that was the last iteration is for the engine to say.
            "needs_revision" | "max_iterations_reached" => ("needs_revision", false),
            "failed" => ("failed", false),
            _ => ("satisfied", false),
        };
        let explanation = end.json["explanation"].as_str().filter(|_| !hold).map(String::from);
        let list = self.lists.add();
        self.scenarios[scenario].grades.push(GradeDraft {
            result: result.into(),
            explanation,
            hold,
            steps: Vec::new(),
            list,
        });
        self.due_lists.clear();
        self.list = Some(list);
    }

    fn note_idle(&mut self, idle: &Recorded) {
        let was_running = std::mem::replace(&mut self.is_running, false);
        match idle.stop_reason() {
            "budget_reached" => self.reach_budget(idle),
            "" | "requires_action" => {}
            "end_turn" if idle.json["stop_details"].is_null() => {}
            // The session's idle event only repeats the primary's.
            _ if !was_running => {}
            _ => {
                self.team.abandon();
                if let Some(step) = self.step().filter(|step| step.can_stop()) {
                    step.stop = Some(stop(idle));
                }
            }
        }
    }

    fn reach_budget(&mut self, idle: &Recorded) {
        let was_at_budget = std::mem::replace(&mut self.is_at_budget, self.has_budget);
        if let Some(step) = self.step().filter(|step| !was_at_budget && step.error.is_none()) {
            step.stop = Some("budget_reached".into());
        }
        let wanted_a_request = self.has_budget && idle.event_type() == Some(EventType::SessionThreadStatusIdle);
        if let Some(list) = self.list.filter(|_| wanted_a_request && self.put_off.is_none()) {
            let place = self.add_step(list);
            self.lists[list][place.index].waits_for = self.team.is_awaited().then(Vec::new);
            self.put_off = Some(place);
        }
    }

    fn note_interrupt(&mut self, interrupt: &Recorded) {
        self.put_off = None;
        self.team.abandon();
        if interrupt.text("session_thread_id").is_empty() {
            self.team.subagents.iter_mut().for_each(Subagent::note_interrupt);
        }
    }
}

fn scenario_for(prompt: &Recorded, number: usize, name: &str) -> ScenarioDraft {
    let first_text = prompt.json["content"].as_array().into_iter().flatten().find_map(|block| block["text"].as_str());
    let text = first_text.unwrap_or(prompt.text("description"));
    // The client will send the credential that was removed, so the match ends before it.
    let start = text.split(REMOVED).next().unwrap_or_default().trim().lines().next().unwrap_or_default();
    let message = start.chars().take(MATCHED_CHARS).collect::<String>().trim_end().into();
    let conditions = ConditionsDraft { prompt: number, message };
    ScenarioDraft {
        line: prompt.line,
        name: format!("{name}, prompt {number}"),
        conditions,
        ..ScenarioDraft::default()
    }
}
