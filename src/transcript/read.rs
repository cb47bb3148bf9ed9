//! Finds the events in the text of a file: list pages, a JSON array, JSON Lines, or a saved stream.

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::event::Recorded;

/// Pages in a list, in a pair, in a wrapper: no export nests deeper.
const MAX_WRAPPERS: usize = 4;
const STARTS_OF_STREAM_LINES: [&str; 5] = [":", "event:", "data:", "id:", "retry:"];

#[derive(Debug)]
pub struct BadLine {
    pub line: usize,
    pub cause: String,
}

#[derive(Default)]
pub struct Contents {
    pub events: Vec<Recorded>,
    /// The session object, if the file has it too.
    pub session: Option<Recorded>,
}

/// `text` has plain line ends.
pub fn read(text: &str) -> Result<Contents, BadLine> {
    let line_starts = text.match_indices('\n').map(|(offset, _)| offset + 1).collect();
    let mut reader = Reader { text, line_starts, contents: Contents::default() };
    if is_stream_line(text.trim_start()) {
        reader.read_stream()?;
    } else {
        reader.read_values(text)?;
    }
    Ok(reader.contents)
}

fn is_stream_line(line: &str) -> bool {
    STARTS_OF_STREAM_LINES.iter().any(|start| line.starts_with(start))
}

/// Every `&str` that its methods take is a part of `text`, which is how it finds their lines.
struct Reader<'a> {
    text: &'a str,
    /// From the second line on.
    line_starts: Vec<usize>,
    contents: Contents,
}

impl<'a> Reader<'a> {
    fn read_stream(&mut self) -> Result<(), BadLine> {
        for line in self.text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if let Some(data) = line.strip_prefix("data:") {
                self.read_values(data)?;
            } else if !is_stream_line(line) {
                return Err(self.bad(line, "this is no line of an event stream"));
            }
        }
        Ok(())
    }

    fn read_values(&mut self, part: &'a str) -> Result<(), BadLine> {
        let mut values = serde_json::Deserializer::from_str(part).into_iter::<&RawValue>();
        loop {
            let rest = part[values.byte_offset()..].trim_start();
            match values.next() {
                None => return Ok(()),
                Some(Ok(value)) => self.read_value(value.get(), MAX_WRAPPERS)?,
                Some(Err(error)) if is_one_line_of_several(rest) => return Err(self.not_json(rest, 1, &error)),
                Some(Err(error)) => return Err(self.not_json(part, error.line(), &error)),
            }
        }
    }

    fn read_value(&mut self, json: &'a str, wrappers_left: usize) -> Result<(), BadLine> {
        let inner =
            match json.as_bytes().first() {
                Some(b'[') => items_of(self.parse(json)?),
                Some(b'{') => {
                    let fields: HashMap<String, &RawValue> = self.parse(json)?;
                    if fields.contains_key("type") {
                        return self.read_typed(json);
                    }
                    let wrapped = ["data", "events", "event"].into_iter().find_map(|key| fields.get(key));
                    vec![*wrapped.ok_or_else(|| {
                        self.bad(json, "this is neither an event, with a type, nor a page, with data")
                    })?]
                }
                _ => return Err(self.bad(json, "expected an event, a page or a list of them")),
            };
        let wrappers_left = wrappers_left.checked_sub(1).ok_or_else(|| self.bad(json, "this is nested too deeply"))?;
        inner.into_iter().try_for_each(|value| self.read_value(value.get(), wrappers_left))
    }

    fn read_typed(&mut self, json: &'a str) -> Result<(), BadLine> {
        let recorded = Recorded { line: self.line_of(json), json: self.parse::<Value>(json)? };
        match recorded.kind() {
            "" => return Err(self.bad(json, "the event's type must be a string")),
            "error" => return Err(self.bad(json, "this is an error of the API, not an event")),
            "session" => self.contents.session = self.contents.session.take().or(Some(recorded)),
            // Previews and heartbeats are no part of the history.
            "event_start" | "event_delta" | "ping" => {}
            _ => self.contents.events.push(recorded),
        }
        Ok(())
    }

    fn parse<T: serde::Deserialize<'a>>(&self, json: &'a str) -> Result<T, BadLine> {
        serde_json::from_str(json).map_err(|error| self.not_json(json, error.line(), &error))
    }

    fn line_of(&self, part: &str) -> usize {
        let offset = part.as_ptr().addr() - self.text.as_ptr().addr();
        1 + self.line_starts.partition_point(|start| *start <= offset)
    }

    fn bad(&self, part: &str, cause: &str) -> BadLine {
        BadLine { line: self.line_of(part), cause: cause.into() }
    }

    /// `line_in_part` is from 1.
    fn not_json(&self, part: &str, line_in_part: usize, error: &serde_json::Error) -> BadLine {
        let message = error.to_string();
        let problem = message.split(" at line ").next().unwrap_or_default();
        // An error at the end of the text is on its last line that has any.
        let line = (self.line_of(part) + line_in_part.saturating_sub(1))
            .min(self.line_of(&self.text[self.text.trim_end().len()..]));
        BadLine { line, cause: format!("this is not JSON: {problem}") }
    }
}

/// A tracer writes `[method, value]`. What was sent shows again among the events.
fn items_of(items: Vec<&RawValue>) -> Vec<&RawValue> {
    match items[..] {
        [method, _] if method.get().ends_with(".send\"") => Vec::new(),
        [method, value] if method.get().starts_with('"') => vec![value],
        _ => items,
    }
}

/// In JSON Lines, a line that was cut short shows only on the next, but is the one to name.
fn is_one_line_of_several(text: &str) -> bool {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    let (first, second) = (lines.next().unwrap_or_default().trim(), lines.next().unwrap_or_default());
    let opens_a_list = first.ends_with('[') || (first.starts_with("[{") && first.ends_with(','));
    !opens_a_list && second.starts_with(['{', '['])
}
