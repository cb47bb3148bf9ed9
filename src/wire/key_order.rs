//! Sorts the keys of JSON as text. A tree of it could take a hundred times the memory.

/// What an open bracket has begun.
enum Open {
    Array,
    /// With the place of its first member among those that are open.
    Object(usize),
}

/// `text` is valid and has no spaces between its tokens. Of a key that is repeated, the last stays.
pub fn sorted(text: &[u8]) -> Vec<u8> {
    let mut output = Vec::with_capacity(text.len());
    let mut open = Vec::new();
    let mut member_starts = Vec::new();
    let mut rest = text;
    while let Some(&first) = rest.first() {
        if matches!(first, b']' | b'}')
            && let Some(Open::Object(first_member)) = open.pop()
        {
            sort_members(&mut output, &member_starts[first_member..]);
            member_starts.truncate(first_member);
        }
        let (token, after) = rest.split_at(if first == b'"' { length_of_string(rest) } else { 1 });
        output.extend_from_slice(token);
        rest = after;
        match first {
            b'[' => open.push(Open::Array),
            b'{' => open.push(Open::Object(member_starts.len())),
            _ => {}
        }
        if matches!((first, open.last()), (b'{' | b',', Some(Open::Object(_)))) {
            member_starts.push(output.len());
        }
    }
    output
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

fn key_of(member: &[u8]) -> &[u8] {
    member.get(1..length_of_string(member).saturating_sub(1)).unwrap_or_default()
}

/// The members are at the end of `output`.
fn sort_members(output: &mut Vec<u8>, starts: &[usize]) {
    if starts.is_sorted_by(|first, second| key_of(&output[*first..]) < key_of(&output[*second..])) {
        return;
    }
    let ends = starts[1..].iter().map(|next| next - 1).chain([output.len()]);
    let members = starts.iter().zip(ends).map(|(start, end)| &output[*start..end]);
    let mut by_key: Vec<_> = members.map(|member| (key_of(member), member)).collect();
    by_key.reverse();
    by_key.sort_by_key(|(key, _)| *key);
    by_key.dedup_by_key(|(key, _)| *key);
    let joined = by_key.iter().map(|(_, member)| *member).collect::<Vec<_>>().join(&b',');
    output.truncate(starts[0]);
    output.extend(joined);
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
