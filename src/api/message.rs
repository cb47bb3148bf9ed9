//! Just enough of the Messages API that an application which also calls it can run. This is no mock of that API.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::api::session::content::TextBlock;
use crate::wire::check;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::{Id, Prefix};

pub const MESSAGE_PREFIX: Prefix = Prefix::new("msg");
pub const DEFAULT_REPLY: &str = "A reply from agents-mock.";
const BYTES_PER_TOKEN: usize = 4;

/// Only what a reply is made from is checked.
pub fn check_prompt(request: &Value) -> ApiResult<()> {
    ensure(request["model"].is_string(), || ApiError::field("model", "Field required"))?;
    let messages = request["messages"].as_array().ok_or_else(|| ApiError::field("messages", "Field required"))?;
    check::count("messages", messages.len(), 1, usize::MAX)
}

pub fn check_create(request: &Value) -> ApiResult<()> {
    check_prompt(request)?;
    ensure(request["max_tokens"].is_u64(), || ApiError::field("max_tokens", "Field required"))
}

/// An estimate from the size of the prompt.
pub fn input_tokens(request: &Value) -> usize {
    let parts = ["system", "messages", "tools"].into_iter().filter_map(|key| request.get(key));
    parts.map(|part| part.to_string().len()).sum::<usize>().div_ceil(BYTES_PER_TOKEN)
}

#[derive(Serialize, JsonSchema)]
pub struct Message {
    id: Id,
    #[serde(rename = "type")]
    kind: &'static str,
    role: &'static str,
    model: String,
    content: [TextBlock; 1],
    stop_reason: &'static str,
    stop_sequence: (),
    usage: MessageUsage,
}

#[derive(Serialize, JsonSchema)]
struct MessageUsage {
    input_tokens: usize,
    output_tokens: usize,
}

impl Message {
    pub fn in_reply(id: Id, request: &Value, text: &str) -> Self {
        Self {
            id,
            kind: "message",
            role: "assistant",
            model: request["model"].as_str().unwrap_or_default().into(),
            content: [TextBlock::Text { text: text.into() }],
            stop_reason: "end_turn",
            stop_sequence: (),
            usage: MessageUsage {
                input_tokens: input_tokens(request),
                output_tokens: text.len().div_ceil(BYTES_PER_TOKEN),
            },
        }
    }
}

/// The body of a stream that adds up to the message, which is an object.
pub fn as_stream(message: &Value) -> String {
    let mut start = message.clone();
    start["content"] = json!([]);
    start["stop_reason"] = Value::Null;
    let mut events = vec![json!({ "type": "message_start", "message": start })];
    for (index, block) in message["content"].as_array().into_iter().flatten().enumerate() {
        let (empty, deltas) = split_block(block);
        events.push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.extend(
            deltas.into_iter().map(|delta| json!({ "type": "content_block_delta", "index": index, "delta": delta })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let delta = json!({ "stop_reason": message["stop_reason"], "stop_sequence": message["stop_sequence"] });
    let usage = json!({ "output_tokens": message["usage"]["output_tokens"].as_u64().unwrap_or(0) });
    events.extend([
        json!({ "type": "message_delta", "delta": delta, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]);
    let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
    events.iter().map(frame).collect()
}

/// The block as it starts, and the deltas that fill it. A text comes in two, so that a client has to join them.
fn split_block(block: &Value) -> (Value, Vec<Value>) {
    let mut empty = block.clone();
    if let Some(text) = block["text"].as_str() {
        empty["text"] = "".into();
        let halves = <[&str; 2]>::from(text.split_at(text.floor_char_boundary(text.len() / 2)));
        return (empty, halves.map(|half| json!({ "type": "text_delta", "text": half })).into());
    }
    if let Some(input) = block.get("input") {
        empty["input"] = json!({});
        return (empty, vec![json!({ "type": "input_json_delta", "partial_json": input.to_string() })]);
    }
    (empty, Vec::new())
}
