//! Finds a reply that was lost. The engine is given the transcript's own words, so playing it cannot show that.

use crate::api::session::event_type::EventType;
use crate::transcript::event::Recorded;
use crate::transcript::recording::Transcript;

/// Documented: a model can end its turn with no content, and that counts two or three tokens.
const TOKENS_OF_AN_EMPTY_REPLY: u64 = 3;

/// Gives the end span of each. Only a turn's last request counts, since a coordinator's own calls write no event.
pub fn requests_that_lack_their_reply(transcript: &Transcript) -> impl Iterator<Item = &Recorded> {
    let events = &transcript.events;
    let is_lacking = move |(index, end): &(usize, &Recorded)| {
        end.event_type() == Some(EventType::SpanModelRequestEnd)
            && end.json["model_usage"]["output_tokens"].as_u64() > Some(TOKENS_OF_AN_EMPTY_REPLY)
            && has_no_output(transcript, *index)
            && starts_with_an_ending(&events[index + 1..])
    };
    events.iter().enumerate().filter(is_lacking).map(|(_, end)| end)
}

fn has_no_output(transcript: &Transcript, end: usize) -> bool {
    let mut before = transcript.primarys_before(end).map(|(_, event)| event);
    let last = before.find(|event| event.event_type() != Some(EventType::AgentThinking));
    last.is_some_and(|event| event.event_type() == Some(EventType::SpanModelRequestStart))
}

fn starts_with_an_ending(events: &[Recorded]) -> bool {
    let leads_up_to_it = |event: &&Recorded| {
        matches!(event.event_type(), Some(EventType::SessionThreadStatusIdle | EventType::SessionUsage))
    };
    events.iter().find(|event| !leads_up_to_it(event)).is_some_and(|event| event.stop_reason() == "end_turn")
}
