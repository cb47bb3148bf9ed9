//! Walks the transcript, and has the engine write the counterpart of each event.
//!
//! The transcript decides when the client acts and which thread moves next. What a move writes is up to the engine.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::json;

use super::fields::{FieldComparer, Ids};
use super::missing_reply::requests_that_lack_their_reply;
use super::newer::Newer;
use super::replay::Replay;
use super::result::{Comparison, DifferenceKind};
use crate::api::agent::SessionAgent;
use crate::api::session::event_type::EventType;
use crate::model::parse_of_any_length;
use crate::transcript::agents::SessionAgents;
use crate::transcript::client::{Action, ClientMove, changes_nothing, client_moves};
use crate::transcript::event::Recorded;
use crate::transcript::recording::{HEARTBEAT, Transcript};
use crate::transcript::script::script;
use crate::transcript::thread_key::{ThreadKey, ThreadKeys};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::text::clip;

const ALWAYS_SET_ASIDE: [&str; 5] = ["ids", "times", "token counts", "grader heartbeats", "the order between threads"];
/// After a mismatch, how many recorded events are searched for the one that the engine wrote.
const LOOKAHEAD: usize = 3;

pub fn compare(transcript: &Transcript, agent: Option<&SessionAgent>) -> Result<Comparison, Diagnostic> {
    let mut moves = client_moves(transcript);
    let replay = replay_of(transcript, &moves, agent)?;
    moves.sort_by_key(|next| next.due);
    let mut pairing = Pairing {
        transcript,
        replay,
        moves: moves.into(),
        newer: Newer::than(&transcript.events),
        thread_keys: ThreadKeys::default(),
        unpaired: HashMap::new(),
        ids: Ids::default(),
        result: Comparison::default(),
    };
    pairing.note_setting("async_tools", transcript.has_async_tools);
    let is_termination = |event: &Recorded| event.event_type() == Some(EventType::SessionStatusTerminated);
    let repeats_termination = transcript.events.windows(2).any(|pair| pair.iter().all(is_termination));
    pairing.replay.settings().repeated_termination = repeats_termination;
    pairing.note_setting("repeated_termination", repeats_termination);
    for index in 0..transcript.events.len() {
        pairing.pair(index);
    }
    for end in requests_that_lack_their_reply(transcript) {
        let problem = "the turn's last model request counts output tokens, and has no agent.message";
        pairing.result.add(end, DifferenceKind::Order, problem);
    }
    Ok(pairing.finish())
}

fn replay_of(
    transcript: &Transcript,
    moves: &[ClientMove],
    agent: Option<&SessionAgent>,
) -> Result<Replay, Diagnostic> {
    let mut scenarios = Vec::new();
    for mut draft in script(transcript, moves, "transcript") {
        // With async tools a result comes when its tool is done, so the transcript says when each is.
        if transcript.has_async_tools {
            draft.hold_primarys_calls();
        }
        let scenario =
            parse_of_any_length(&json!(draft)).map_err(|error| transcript.unscriptable(draft.line, &error.cause()))?;
        scenarios.push(Arc::new(scenario));
    }
    let agent = SessionAgents::of(transcript, agent).session_agent().map_err(|error| transcript.bad_agent(&error))?;
    Replay::new(transcript, agent, scenarios).map_err(|error| Diagnostic::error(&transcript.path, error.cause()))
}

struct Pairing<'a> {
    transcript: &'a Transcript,
    replay: Replay,
    /// Those that have yet to be made, the next first.
    moves: VecDeque<ClientMove>,
    newer: Newer,
    /// Of the engine's log.
    thread_keys: ThreadKeys,
    /// The engine's events that are ahead of the transcript.
    unpaired: HashMap<ThreadKey, VecDeque<Recorded>>,
    ids: Ids,
    result: Comparison,
}

impl Pairing<'_> {
    fn pair(&mut self, index: usize) {
        let (recorded, thread_key) = (&self.transcript.events[index], self.transcript.thread_keys[index]);
        self.make_due_moves(index);
        while let Some(played) = self.next_played(index) {
            if played.kind() == recorded.kind() {
                let Self { ids, newer, result, .. } = self;
                FieldComparer { recorded, ids, newer, result }.compare(&played.json);
                return;
            }
            if self.is_only_recorded(index, &played) {
                self.unpaired.entry(thread_key).or_default().push_front(played);
                break;
            }
            self.result.add(
                recorded,
                DifferenceKind::Order,
                format_args!("before {}, the mock writes {}", recorded.kind(), played.kind()),
            );
        }
        self.result.add(
            recorded,
            DifferenceKind::Order,
            format_args!("the mock does not write {} here", recorded.kind()),
        );
    }

    /// Whether to keep the engine's event for a later recorded one, which is the shorter way back into step.
    fn is_only_recorded(&self, index: usize, played: &Recorded) -> bool {
        let Transcript { events, thread_keys, .. } = self.transcript;
        let is_just_behind =
            self.unpaired[&thread_keys[index]].front().is_some_and(|next| next.kind() == events[index].kind());
        let later = (index + 1..events.len()).filter(|later| thread_keys[*later] == thread_keys[index]);
        !is_just_behind && later.take(LOOKAHEAD).any(|later| events[later].kind() == played.kind())
    }

    fn make_due_moves(&mut self, index: usize) {
        while let Some(ClientMove { event, action, .. }) = self.moves.pop_front_if(|next| next.due <= index) {
            let event = &self.transcript.events[event];
            if let Action::Answer { leaves_stale_idle } = action {
                self.replay.settings().stale_idles = leaves_stale_idle;
                self.note_setting("stale_idles", leaves_stale_idle);
            }
            if let Err(error) = self.replay.act(action, event, &self.ids) {
                self.result.add(
                    event,
                    DifferenceKind::Refusal,
                    format_args!("the mock refuses {}: {}", event.kind(), error.cause()),
                );
            }
        }
    }

    fn note_setting(&mut self, name: &'static str, is_needed: bool) {
        if is_needed && !self.result.settings.contains(&name) {
            self.result.settings.push(name);
        }
    }

    /// The engine's next event in the thread of this recorded one. `None` if it cannot go on.
    fn next_played(&mut self, index: usize) -> Option<Recorded> {
        loop {
            self.collect_new_events();
            if let Some(played) = self.unpaired.entry(self.transcript.thread_keys[index]).or_default().pop_front() {
                return Some(played);
            }
            if !self.move_towards(index) {
                return None;
            }
        }
    }

    fn collect_new_events(&mut self) {
        let events = self.replay.new_events();
        for (thread_key, event) in self.thread_keys.sort(&events).into_iter().zip(events) {
            if event.kind() != HEARTBEAT && !self.newer.has_event(event.kind()) {
                self.unpaired.entry(thread_key).or_default().push_back(event);
            }
        }
    }

    /// Makes one move of whoever wrote this recorded event. Says whether anything happened.
    fn move_towards(&mut self, index: usize) -> bool {
        let recorded = &self.transcript.events[index];
        if self.replay.take_in_events() {
            return true;
        }
        let mover = self.transcript.mover_of(index);
        if mover != ThreadKey::Primary {
            let is_late = self.names_a_later_call(index);
            self.replay.settings().late_subagent_calls = is_late;
            self.note_setting("late_subagent_calls", is_late);
            // A run writes its own events, and the last one of each of its threads.
            let run = self.transcript.threads.creation_of(mover).unwrap_or(recorded).run();
            return self.replay.move_lane(mover) || run.is_some_and(|run| self.replay.move_run(self.ids.played(run)));
        }
        if matches!(recorded.event_type(), Some(EventType::SessionUsage | EventType::SessionStatusIdle))
            && self.replay.announce_idle()
        {
            return true;
        }
        self.finish_coming_call(index);
        self.bring_coming_replies(index);
        // An advisor writes its advice to the primary's thread itself.
        self.replay.has_new_events() || self.replay.move_lane(ThreadKey::Primary)
    }

    fn names_a_later_call(&self, index: usize) -> bool {
        let Transcript { events, thread_keys, .. } = self.transcript;
        if events[index].stop_reason() != "requires_action" {
            return false;
        }
        let mut later =
            (index + 1..events.len()).filter(|at| thread_keys[*at] == thread_keys[index]).map(|at| &events[at]);
        later
            .find(|event| event.event_type() != Some(EventType::SessionUsage))
            .is_some_and(|next| next.is_call() && events[index].waits_for(next.call()))
    }

    fn finish_coming_call(&mut self, index: usize) {
        let coming = self.transcript.primarys_from(index).find(|event| !event.is_running());
        if let Some(result) = coming.filter(|event| event.is_servers_result() && !event.is_interrupted_result()) {
            self.replay.release_call(self.ids.played(result.call()));
        }
    }

    /// The primary wakes, takes its prompts and receives replies in one move, so those replies must be there before it.
    fn bring_coming_replies(&mut self, index: usize) {
        let is_reply = |event: &Recorded| event.event_type() == Some(EventType::AgentThreadMessageReceived);
        let leads_to_request =
            |event: &&Recorded| is_reply(event) || event.is_running() || event.is_for_model() || changes_nothing(event);
        let mut counts: HashMap<ThreadKey, usize> = HashMap::new();
        for reply in self.transcript.primarys_from(index).take_while(leads_to_request).filter(|event| is_reply(event)) {
            let thread_key = self.transcript.threads.of_thread(reply.text("from_session_thread_id"));
            let count = counts.entry(thread_key).or_default();
            *count += 1;
            if thread_key != ThreadKey::Primary {
                self.replay.bring_replies(thread_key, *count);
            }
        }
    }

    fn finish(mut self) -> Comparison {
        let transcript = self.transcript;
        let ends_mid_turn = transcript.ends_mid_turn();
        if ends_mid_turn {
            self.replay.announce_idle();
        } else {
            self.replay.play_on_if_idle();
        }
        self.collect_new_events();
        let mut left: Vec<Recorded> = self.unpaired.drain().flat_map(|(_, events)| events).collect();
        left.sort_by_key(|event| event.line);
        // The session's idle event is written together with its last thread's, so no export falls between them.
        let is_missed = |event: &&Recorded| !ends_mid_turn || event.event_type() == Some(EventType::SessionStatusIdle);
        if let Some(last) = transcript.events.last() {
            for event in left.iter().filter(is_missed) {
                self.result.add(last, DifferenceKind::Order, format_args!("the mock also writes {}", event.kind()));
            }
        }
        self.result.differences.sort_by_key(|difference| difference.line);
        let set_aside = self.set_aside();
        Comparison {
            file: transcript.path.display().to_string(),
            events: transcript.events.len(),
            set_aside,
            ..self.result
        }
    }

    fn set_aside(&self) -> Vec<String> {
        let events = &self.transcript.events;
        let mut unknown: Vec<&str> = events.iter().filter(|event| !event.is_known()).map(Recorded::kind).collect();
        unknown.sort_unstable();
        unknown.dedup();
        let updates_agent = events.iter().any(Recorded::updates_tools);
        let sometimes = [
            self.newer.note(),
            updates_agent.then(|| "the copy of the agent in session.updated".into()),
            (!unknown.is_empty()).then(|| {
                format!("unknown events, which are played back as they are ({})", clip(&unknown.join(", "), 300))
            }),
            self.transcript.ends_mid_turn().then(|| "the rest of the last turn: the transcript ends mid-turn".into()),
        ];
        let always = ALWAYS_SET_ASIDE.map(String::from);
        always
            .into_iter()
            .chain(sometimes.into_iter().flatten())
            .chain(self.transcript.set_aside.iter().cloned())
            .collect()
    }
}
