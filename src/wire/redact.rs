//! Removes secrets from all that the mock shows or saves: the request log, the inspector, reports and files.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;
use url::Url;

use crate::wire::json::Object;
use crate::wire::secrets::{
    REMOVED, has_a_host_as_its_user, is_named_like_a_secret, url_without_credentials, without_credentials,
};
use crate::wire::text::clip;

pub const REDACTED: &str = "[redacted]";
const LONGEST_SECRET_CHARS: usize = 4000;
/// In a query, these name a secret too. In a body they are mostly something else.
const SECRET_IN_A_QUERY: [&str; 10] =
    ["key", "sig", "signature", "code", "auth", "credential", "credentials", "pass", "pwd", "jwt"];

/// From the `://` on: any user and password, the host and path, and any query or fragment.
/// A password can hold a slash or a `#`, and a path an `@`.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    let credentials = r"(?:[^\s/]*@|[^\s/:@]*:[0-9]*[^\s/0-9][^\s@]*@)?";
    Regex::new(&format!(r#"://{credentials}([^\s?#"<>]*)(?:\?[^\s"<>]*|#[^\s"<>=]*(?:token|key)=[^\s"<>]*)?"#))
        .expect("the pattern is fixed")
});

/// A field of JSON that is part of a text, as in an `@call` line or a finding. Also `"name": "…", "value": "…"`.
static QUOTED_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    let start = r#"(?:"(?:name|key)": *)?"(?<name>[A-Za-z0-9_ .-]+)"(?:, *"value")?: *""#;
    Regex::new(&format!(r#"(?<start>{start})(?:[^"\\]|\\.)+"#)).expect("the pattern is fixed")
});

/// How much of a body is hidden.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Redaction {
    /// The values of fields that are named like secrets.
    SecretFields,
    /// So that a secret stays hidden even under a misspelt key.
    AllValues,
}

/// How a secret is replaced.
#[derive(Clone, Copy)]
struct SecretReplacement {
    /// For a whole value.
    mark: &'static str,
    in_text: fn(&str) -> String,
}

pub fn redact_body(value: &mut Value, redaction: Redaction) {
    redact_value(value, redaction, SecretReplacement { mark: REDACTED, in_text: redact_text });
}

/// Someone may judge a call by what is shown. So a URL with no secret stays whole, and nothing goes unmarked.
pub fn redact_for_a_person(value: &mut Value) {
    redact_value(value, Redaction::SecretFields, SecretReplacement { mark: REDACTED, in_text: text_for_a_person });
}

/// Whether [`redact_for_a_person`] would hide a shell operator or a line break. What it hides could then be a command.
pub fn redaction_may_hide_a_command(mut value: Value) -> bool {
    let count_operators = |value: &Value| {
        let json = value.to_string();
        [";", "|", "&", "`", "$(", "<", ">", "\\n"].map(|operator| json.matches(operator).count())
    };
    let before = count_operators(&value);
    redact_for_a_person(&mut value);
    count_operators(&value) != before
}

/// As [`redact_for_a_person`], for a text.
pub fn text_for_a_person(text: &str) -> String {
    without_secrets(text, REDACTED, &format!(" {REDACTED}"))
}

/// The start of a text. Secrets go first, because a cut could split one so that it is not recognised.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    clip(&text_for_a_person(&clip(text, max_chars + LONGEST_SECRET_CHARS)), max_chars).into_owned()
}

/// The same, for JSON.
pub fn json_excerpt(mut value: Value, max_chars: usize) -> String {
    redact_for_a_person(&mut value);
    clip(&value.to_string(), max_chars).into_owned()
}

/// Hides as much as [`redact_for_a_person`], for a file that must still load: a URL stays one. Says whether it hid anything.
pub fn redact_for_a_file<'a>(values: impl IntoIterator<Item = &'a mut Value>) -> bool {
    let in_text = |text: &str| without_secrets(text, REMOVED, &format!("?{REMOVED}"));
    let mut has_hidden_a_secret = false;
    for value in values {
        let before = value.clone();
        redact_value(value, Redaction::SecretFields, SecretReplacement { mark: REMOVED, in_text });
        has_hidden_a_secret |= *value != before;
    }
    has_hidden_a_secret
}

fn without_secrets(text: &str, mark: &str, url_mark: &str) -> String {
    without_credentials(&without_secret_urls(&without_quoted_secrets(text, mark), url_mark)).into_owned()
}

fn without_quoted_secrets<'a>(text: &'a str, mark: &str) -> Cow<'a, str> {
    QUOTED_FIELD.replace_all(text, |found: &Captures| {
        if is_named_like_a_secret(&found["name"]) { format!("{}{mark}", &found["start"]) } else { found[0].into() }
    })
}

/// `mark` follows a URL that has lost its user and password, and with them its query.
fn without_secret_urls<'a>(text: &'a str, mark: &str) -> Cow<'a, str> {
    URL.replace_all(text, |found: &Captures| {
        let (whole, host_and_path) = (&found[0], &found[1]);
        // `None` if there is a user or a password.
        let query = whole.strip_prefix("://").and_then(|rest| rest.strip_prefix(host_and_path));
        if is_of_an_mcp_server(host_and_path) {
            return mcp_url_without_a_token(&format!("https{whole}")).trim_start_matches("https").to_owned();
        }
        if has_a_host_as_its_user(whole) && whole.ends_with(host_and_path) {
            return whole.to_owned();
        }
        format!("://{host_and_path}{}", query.map_or(mark.into(), without_secret_parameters))
    })
}

/// The other parameters stay, because they say what a request does.
fn without_secret_parameters(query: &str) -> String {
    static PARAMETER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("([?#&])([^=&]*)=[^&]*").expect("the pattern is fixed"));
    let hide = |found: &Captures| {
        let holds_a_secret = form_urlencoded::parse(found[2].as_bytes()).any(|(key, _)| is_secret(&key));
        if holds_a_secret { format!("{}{}={REMOVED}", &found[1], &found[2]) } else { found[0].into() }
    };
    PARAMETER.replace_all(query, hide).into_owned()
}

/// In a text, only the words of a URL can tell.
fn is_of_an_mcp_server(host_and_path: &str) -> bool {
    host_and_path.split(['.', '/', '\'', ')', ',']).any(|word| word == "mcp" || word == "sse")
}

/// A URL with nothing to hide stays as it was written.
fn mcp_url_without_a_token(url: &str) -> String {
    let shown = url_without_credentials(url);
    if shown.contains(REMOVED) || url.contains(['@', '#']) { shown } else { url.into() }
}

fn redact_value(value: &mut Value, redaction: Redaction, replacement: SecretReplacement) {
    match value {
        Value::String(_) | Value::Number(_) if redaction == Redaction::AllValues => *value = replacement.mark.into(),
        Value::String(text) => *text = (replacement.in_text)(text),
        Value::Array(items) => {
            for item in items {
                redact_value(item, redaction, replacement);
            }
        }
        Value::Object(fields) => *fields = redact_fields(std::mem::take(fields), redaction, replacement),
        _ => {}
    }
}

fn redact_fields(fields: Object, redaction: Redaction, replacement: SecretReplacement) -> Object {
    // As in `{"name": "X-Api-Key", "value": "…"}`.
    let names_a_secret =
        ["name", "key"].iter().filter_map(|key| fields.get(*key)?.as_str()).any(is_named_like_a_secret);
    let is_an_mcp_server = fields.contains_key("name") && fields.get("type").is_some_and(|kind| kind == "url");
    let redact = |(key, mut field): (String, Value)| {
        let holds_an_mcp_url = key == "mcp_server_url" || (is_an_mcp_server && key == "url");
        if let Some(url) = field.as_str().filter(|_| holds_an_mcp_url) {
            field = mcp_url_without_a_token(url).into();
        }
        let of_parent = if names_a_secret && key == "value" { Redaction::AllValues } else { redaction };
        let redaction = redaction_of_field(&key, &field, of_parent);
        redact_value(&mut field, redaction, replacement);
        ((replacement.in_text)(&key), field)
    };
    fields.into_iter().map(redact).collect()
}

fn redaction_of_field(key: &str, field: &Value, of_parent: Redaction) -> Redaction {
    let is_label = field.is_string() && (key == "type" || key == "display_name");
    if is_label {
        return Redaction::SecretFields;
    }
    let is_count = field.is_number() && key.ends_with("tokens");
    if is_named_like_a_secret(key) && !is_count { Redaction::AllValues } else { of_parent }
}

pub fn redact_query(query: &str) -> String {
    let mut redacted = form_urlencoded::Serializer::new(String::new());
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        redacted.append_pair(&redact_text(&key), &if is_secret(&key) { REDACTED.into() } else { redact_text(&value) });
    }
    redacted.finish()
}

/// For a key in a query.
fn is_secret(key: &str) -> bool {
    let last_word = key.trim_end_matches("[]").rsplit(['_', '-', '.']).next().unwrap_or_default().to_lowercase();
    is_named_like_a_secret(key) || SECRET_IN_A_QUERY.contains(&last_word.as_str())
}

/// Also without anything else that looks like a credential.
pub fn redact_text(text: &str) -> String {
    without_credentials(&redact_urls_in(text)).into_owned()
}

/// Without the user, password and query of each URL.
pub fn redact_urls_in(text: &str) -> Cow<'_, str> {
    if !text.contains("://") {
        return text.into();
    }
    URL.replace_all(text, "://$1")
}

/// Without its user, password and query string, any of which can be a secret.
pub fn redact_url(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn redacted(mut body: Value) -> Value {
        redact_body(&mut body, Redaction::SecretFields);
        body
    }

    #[test]
    fn a_url_loses_its_credentials_whatever_its_scheme_or_place() {
        for (written, shown) in [
            ("git+https://ada:hush@git.example/a.git@v1", "git+https://git.example/a.git@v1"),
            ("HTTPS://hush@a.example", "HTTPS://a.example"),
            ("use postgres://ada:hu/s#h@db:5432/x now", "use postgres://db:5432/x now"),
            ("redis://:h@sh@cache", "redis://cache"),
            ("pkg @ s3://bucket/a?X-Amz-Credential=hush b", "pkg @ s3://bucket/a b"),
            ("app://back#access_token=hush", "app://back"),
            ("https://a.example:8080/@ada#top", "https://a.example:8080/@ada#top"),
        ] {
            assert_eq!(redacted(json!([written, { written: null }])), json!([shown, { shown: null }]));
        }
    }

    #[test]
    fn a_value_under_the_name_of_a_secret_is_hidden() {
        for name in ["private_key", "privateKey", "X-Api-Key", "AWS_ACCESS_KEY_ID", "passphrase", "Cookie", "db passwd"]
        {
            let body = json!({ "metadata": { name: "hush" }, "headers": [{ "name": name, "value": "hush" }] });
            assert!(!redacted(body).to_string().contains("hush"), "{name}");
        }
        let plain = json!({ "max_tokens": 5, "metadata": { "key": "a", "value": "b" } });
        assert_eq!(redacted(plain.clone()), plain);
    }

    #[test]
    fn a_person_sees_a_harmless_url_whole_and_a_mark_where_a_secret_was() {
        let mut texts =
            json!(["https://a.example/?q=1 b", "https://ada:hu/sh@a.example/x", "https://a.example?do=drop&code=hush"]);
        redact_for_a_person(&mut texts);
        let shown =
            ["https://a.example/?q=1 b", "https://a.example/x [redacted]", "https://a.example?do=drop&code=REDACTED"];
        assert_eq!(texts, json!(shown));
    }

    #[test]
    fn a_file_hides_what_a_page_does_and_its_urls_stay_urls() {
        let token = "t0ken".repeat(4);
        let server = |url: String| json!({ "type": "url", "name": "wiki", "url": url });
        let secrets = json!([
            server(format!("https://wiki.example/s/{token}")),
            server(format!("https://wiki.example/?tenant={token}")),
            format!("could not reach https://wiki.example/{token}/mcp today"),
            format!("https://a.example/x?code={token}"),
            format!(r#"@call login {{"passphrase": "{token}"}}"#),
            { "headers": [{ "name": "Cookie", "value": token }], "secrets": { "db": [token] } },
        ]);
        let (mut page, mut file) = (secrets.clone(), secrets);
        redact_for_a_person(&mut page);
        assert!(redact_for_a_file([&mut file]));
        assert!(!format!("{page}{file}").contains(&token), "{page}{file}");
        assert_eq!(file[0]["url"], "https://wiki.example/s/REDACTED");
        assert_eq!(file[3], "https://a.example/x?code=REDACTED");
        assert!(!redact_for_a_file([&mut json!([server("https://mcp.example".into()), "https://a.example/?q=1"])]));
    }

    #[test]
    fn a_command_cannot_hide_unnoticed_in_what_looks_like_a_secret() {
        for input in [
            json!({ "command": "echo -----BEGIN PRIVATE KEY-----\nreboot" }),
            json!({ "command": "curl https://a.example?key=1;reboot" }),
            json!({ "command": "echo \"token\": \"$(reboot)\"" }),
            json!({ "token_command": "true && reboot" }),
        ] {
            assert!(redaction_may_hide_a_command(input.clone()), "{input}");
        }
        let plain =
            json!({ "command": "TOKEN=abcdef12 a | b\ncurl 'https://a.example?a=1&key=2'", "password": "hush" });
        assert!(!redaction_may_hide_a_command(plain));
    }

    #[test]
    fn an_excerpt_does_not_show_the_start_of_a_secret_that_it_cuts() {
        assert_eq!(excerpt(&format!("at ghp_{}", "A1".repeat(20)), 12), "at REDACTED");
    }

    #[test]
    fn a_query_keeps_only_what_is_no_secret() {
        let shown = redact_query("limit=5&KEY=hush&x-goog-signature=hush&next=ftp%3A%2F%2Fa%3Ahush%40b");
        assert_eq!(shown, "limit=5&KEY=%5Bredacted%5D&x-goog-signature=%5Bredacted%5D&next=ftp%3A%2F%2Fb");
    }
}
