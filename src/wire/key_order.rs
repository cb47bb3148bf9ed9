//! Sorts the keys of JSON as text. A tree of it could take a hundred times the memory.

use std::ops::Range;

/// What an open bracket has begun.
enum Open {
    Array,
    /// With the place of its first member among those that are open.
    Object(usize),
}

/// One key of an object, with its value.
struct Member<'a> {
    key: &'a [u8],
    /// In the output.
    place: Range<usize>,
}

/// `text` is valid and has no spaces between its tokens. Of a key that is repeated, the last stays.
pub fn sorted(text: &[u8]) -> Vec<u8> {
    // An object is put in order behind itself, so a small text never makes this grow.
    let mut output = Vec::with_capacity(text.len() + text.len().min(4096));
    let (mut open, mut members) = (Vec::with_capacity(8), Vec::<Member>::with_capacity(32));
    // The text is copied in long runs, up to each object that is out of order.
    let (mut index, mut copied) = (0, 0);
    while let Some(&byte) = text.get(index) {
        let place = output.len() + index - copied;
        let length = if byte == b'"' { length_of_string(&text[index..]) } else { 1 };
        match (byte, open.last()) {
            (b'"', Some(Open::Object(_))) if matches!(text[index - 1], b'{' | b',') => {
                members.push(Member { key: &text[index + 1..index + length - 1], place: place..place });
            }
            (b',' | b'}', Some(&Open::Object(first))) => {
                if let Some(last) = members[first..].last_mut() {
                    last.place.end = place;
                }
                if byte == b'}' {
                    if !members[first..].is_sorted_by(|one, next| one.key < next.key) {
                        output.extend_from_slice(&text[copied..index]);
                        copied = index;
                        sort_members(&mut output, &mut members[first..]);
                    }
                    members.truncate(first);
                    open.pop();
                }
            }
            (b'{', _) => open.push(Open::Object(members.len())),
            (b'[', _) => open.push(Open::Array),
            (b']', _) => drop(open.pop()),
            _ => {}
        }
        index += length;
    }
    output.extend_from_slice(&text[copied..]);
    output
}

/// The members are at the end of `output`.
fn sort_members(output: &mut Vec<u8>, members: &mut [Member]) {
    let (start, end) = (members[0].place.start, output.len());
    members.sort_by_key(|member| member.key);
    for same_key in members.chunk_by(|one, next| one.key == next.key) {
        output.extend_from_within(same_key[same_key.len() - 1].place.clone());
        output.push(b',');
    }
    output.pop();
    output.drain(start..end);
}

/// With its quotes.
fn length_of_string(text: &[u8]) -> usize {
    let mut index = 1;
    while let Some(byte) = text.get(index) {
        match byte {
            b'"' => return index + 1,
            b'\\' => index += 2,
            _ => index += 1,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_gives_what_a_tree_would() {
        for text in [
            r#"{"b":1,"a":{"z":[{"y":{},"x":[]},2],"é":null,"c":"}\\"},"a_":"\",{"}"#,
            r#"[{"b":1,"a":2,"b":3},{},[],"{",{"":0}]"#,
            r#"{"a":1,"a":{"d":1,"c":2}}"#,
            "1.5",
        ] {
            let tree: serde_json::Value = serde_json::from_str(text).unwrap();
            assert_eq!(String::from_utf8(sorted(text.as_bytes())).unwrap(), tree.to_string());
        }
    }
}
