//! Makes a string for a schema's format, pattern and length.

use std::sync::LazyLock;

use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

const MOST_CHARS: usize = 5000;
const WORD: &str = "example";
/// Tried in this order for a class of characters.
const PLAIN_CHARS: [char; 8] = ['a', 'A', '1', 'b', 'B', '2', '-', '!'];

/// JavaScript has them, and the parser does not. The validator sees whether they hold.
static LOOKAROUND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\(\?<?[=!](?:\\.|\[(?:\\.|[^\]])*\]|[^()\\])*\)").expect("a test uses it"));

/// Given how many choices there are, it picks one. The first is the plainest.
pub type Choose<'a> = &'a mut dyn FnMut(usize) -> usize;

/// Each `variant` gives another string.
pub fn plain_text(least: usize, most: usize, variant: usize) -> Option<String> {
    let suffix = if variant == 0 { String::new() } else { (variant + 1).to_string() };
    let length = (WORD.len() + suffix.len()).max(least).min(most);
    let word = WORD.chars().cycle().take(length.checked_sub(suffix.len()).filter(|_| length <= MOST_CHARS)?);
    Some(word.chain(suffix.chars()).collect())
}

/// All are reserved for examples, or lead nowhere.
pub fn text_of_format(format: &str, variant: usize) -> Option<String> {
    let (digit, suffix) = ((5 + variant) % 10, if variant == 0 { String::new() } else { variant.to_string() });
    Some(match format {
        "date" => format!("2026-01-1{digit}"),
        "date-time" => format!("2026-01-1{digit}T09:00:00Z"),
        "duration" => format!("PT{}H", variant + 1),
        "email" | "idn-email" => format!("someone{suffix}@example.com"),
        "hostname" | "idn-hostname" => format!("host{suffix}.invalid"),
        "ipv4" | "ipvanyaddress" => format!("192.0.2.{}", variant + 1),
        "ipv6" => format!("2001:db8::{}", variant + 1),
        "json-pointer" => format!("/{WORD}{suffix}"),
        "time" => format!("09:0{}:00Z", variant % 10),
        "uri" | "url" | "iri" | "uri-reference" => format!("https://docs.invalid/{suffix}"),
        "uuid" | "uuid4" => format!("3f2b8c1e-5d4a-4e7b-9c6f-1a2b3c4d5e{:02x}", (0x6f + variant) % 256),
        _ => return None,
    })
}

/// It has at least `least` characters, if the pattern allows that.
pub fn text_for_pattern(pattern: &str, least: usize, choose: Choose) -> Option<String> {
    let pattern = regex_syntax::parse(&LOOKAROUND.replace_all(pattern, "")).ok()?;
    let shortest = pattern.properties().minimum_len().filter(|length| *length <= MOST_CHARS)?;
    let (mut repeats, mut text) = (least.saturating_sub(shortest).min(MOST_CHARS) + choose(4), String::new());
    write_match(&pattern, &mut repeats, &mut text, choose)?;
    // A pattern that is not anchored may match only a part.
    text.extend(WORD.chars().cycle().take(least.min(MOST_CHARS).saturating_sub(text.chars().count())));
    Some(text)
}

/// Writes the shortest match, but for `repeats` more rounds of the first repetitions that allow them.
fn write_match(pattern: &Hir, repeats: &mut usize, text: &mut String, choose: Choose) -> Option<()> {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |wanted: &char| class.iter().any(|range| (range.start()..=range.end()).contains(wanted));
            let plain: Vec<char> = PLAIN_CHARS.into_iter().filter(holds).collect();
            let letters = if plain.is_empty() { class.iter().map(|range| range.start()).collect() } else { plain };
            text.push(*letters.get(choose(letters.len()))?);
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Repetition(repetition) => {
            let more = repetition.max.map_or(*repeats, |max| (*repeats).min((max - repetition.min) as usize));
            *repeats -= more;
            for _ in 0..repetition.min as usize + more {
                let before = text.len();
                write_match(&repetition.sub, repeats, text, choose)?;
                if text.len() == before {
                    break;
                }
            }
        }
        HirKind::Capture(group) => write_match(&group.sub, repeats, text, choose)?,
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| write_match(part, repeats, text, choose))?,
        HirKind::Alternation(choices) => write_match(choices.get(choose(choices.len()))?, repeats, text, choose)?,
    }
    (text.len() <= MOST_CHARS).then_some(())
}
