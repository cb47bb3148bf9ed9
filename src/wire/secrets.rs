//! Telling what looks like a credential.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// It is a valid part of a URL, so that a URL stays one.
pub const REMOVED: &str = "REDACTED";

const SECRET_WORDS: [&str; 13] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "authorization",
    "cookie",
    "apikey",
    "accesskey",
    "privatekey",
    "signingkey",
    "encryptionkey",
    "sshkey",
];

/// A name that ends in one of these says something about a secret, and holds none: `password_policy`, `max_token_count`.
const DESCRIBING_WORDS: [&str; 22] = [
    "policy",
    "type",
    "kind",
    "name",
    "names",
    "count",
    "limit",
    "budget",
    "usage",
    "length",
    "url",
    "uri",
    "endpoint",
    "path",
    "file",
    "scope",
    "scopes",
    "ttl",
    "expiry",
    "expiresat",
    "banner",
    "consent",
];
/// These only begin like a secret's name.
const OTHER_WORDS: [&str; 3] = ["tokeniz", "tokenis", "secretar"];

/// A group is the text that shows what follows to be a credential. It is kept.
const CREDENTIALS: [&str; 11] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(?:-----END [A-Z ]*-----|\z)",
    r"{start}(?:sk|rk|pk)[-_](?:ant|proj|live|test)[-_][\w-]{6,}|{start}sk-[\w-]{20,}",
    r"{start}(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|npm_|hf_|pypi-|ya29\.|lin_api_|ntn_)[\w-]{10,}",
    r"{start}whsec_[\w+/=]{8,}|{start}(?:AKIA|ASIA)[A-Z0-9]{16}|{start}AIza[\w-]{30,}",
    // The keys that the mock and its helpers make.
    r"{start}mock-(?:environment-key-|session-token-)[\w.-]{32,}|{start}mock-[0-9a-f-]{32,}|{start}agents-mock-(?:run\b|case-[0-9a-f]{16})",
    r"{start}eyJ[\w-]{6,}\.[\w-]{6,}\.[\w-]*",
    r"(?i)(\b(?:bearer|authorization: *(?:basic|token)) +)[\w.~+/=-]{8,}",
    r#"(://)[\w.~%!$&*+,;=:-]+(@)"#,
    r"(hooks\.slack\.com/services/|[?&](?:key|sig|signature|X-Amz-Signature)=)[\w/%+=-]{8,}",
    r#"(?i)((?:token|secret|passw(?:or)?d|(?:api|access|private|secret)[_-]?key)\\?["']?[ \t]*[:=][ \t]*\\?["']?)(?:(?:bearer|basic) +)?[\w.~+/=@%!#^*-]{6,}"#,
    r#"(?i)(--(?:token|password|secret|api-key) +["']?|\b(?:password|token|api key|secret) is +)[\w.~+/=@%!#^*-]*[\d_][\w.~+/=@%!#^*-]*"#,
];

/// Where a word starts. In JSON that is quoted as text, that can be after an escaped line break.
const START: &str = r"(?:\b|(\\[nrt]))";

static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    // In ASCII, because Unicode's word boundaries rule out the fast engine.
    let ascii =
        |pattern: &str| pattern.replace("{start}", START).replace(r"\b", r"(?-u:\b)").replace(r"\w", "[:word:]");
    Regex::new(&CREDENTIALS.map(|pattern| format!("(?:{})", ascii(pattern))).join("|")).expect("the patterns are fixed")
});

pub fn is_named_like_a_secret(key: &str) -> bool {
    let key = key.to_lowercase().replace(['-', '_', ' ', '.'], "");
    let key = OTHER_WORDS.iter().fold(key, |key, word| key.replace(word, ""));
    SECRET_WORDS.iter().any(|word| key.contains(word)) && !DESCRIBING_WORDS.iter().any(|word| key.ends_with(word))
}

/// For a URL from its `://` on. That is how `approvals` disguises a host which cannot exist, and it is no credential.
pub fn has_a_host_as_its_user(url: &str) -> bool {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^://[a-z0-9.-]+\.[a-z]+(:443)?@[a-z-]+\.invalid/").expect("the pattern is fixed")
    });
    PATTERN.is_match(url)
}

pub fn without_credentials(text: &str) -> Cow<'_, str> {
    CREDENTIAL.replace_all(text, |found: &Captures| {
        if has_a_host_as_its_user(&text[found.get_match().start()..]) {
            return found[0].to_owned();
        }
        let mut kept = found.iter().skip(1).flatten().map(|group| group.as_str());
        format!("{}{REMOVED}{}", kept.next().unwrap_or_default(), kept.next().unwrap_or_default())
    })
}

/// Some services put a token in the path or the query, under any name.
pub fn url_without_credentials(text: &str) -> String {
    let Ok(url) = url::Url::parse(text) else { return REMOVED.into() };
    let could_be_a_token = |segment: &str| segment.len() >= 16;
    let segments = url.path().split('/').map(|segment| if could_be_a_token(segment) { REMOVED } else { segment });
    let query = if url.query().is_some() { format!("?{REMOVED}") } else { String::new() };
    let shown = format!("{}{}{query}", url.origin().ascii_serialization(), segments.collect::<Vec<_>>().join("/"));
    without_credentials(&shown).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_goes_and_the_text_around_it_stays() {
        let key = "A1b2".repeat(9);
        for (before, secret, after) in [
            ("use ", format!("sk-ant-api03-{key}"), " now"),
            ("", format!("ghp_{key}"), "\n"),
            (r#"{"a": "b\n"#, format!("sk-ant-api03-{key}"), "\"}"),
            ("id=", "AKIA".to_owned() + &"A2".repeat(8), ""),
            ("curl -H 'Authorization: Bearer ", key.clone(), "' x"),
            ("postgres://", "ada:hunter2".into(), "@db.example/x"),
            ("export DB_PASSWORD=", "hunter2!".into(), " && é"),
            ("{\"api_key\": \"", key.clone(), "\"}"),
            ("https://x.example/?a=1&token=", key.clone(), "&b=2"),
            ("login --password ", "hunter2".into(), ""),
            ("", format!("eyJ{key}.{key}.{key}"), ""),
            ("a\n", format!("-----BEGIN RSA PRIVATE KEY-----\n{key}\n-----END RSA PRIVATE KEY-----"), "\nb"),
        ] {
            assert_eq!(without_credentials(&format!("{before}{secret}{after}")), format!("{before}{REMOVED}{after}"));
        }
    }

    #[test]
    fn a_name_that_only_describes_a_secret_holds_none() {
        for name in ["password_policy", "secretName", "token_limit", "tokenizer", "authorization_url", "secretary"] {
            assert!(!is_named_like_a_secret(name), "{name}");
        }
        for name in ["password_confirmation", "policy_token", "PGPASSWORD", "tokenizer_api_key", "secret_id"] {
            assert!(is_named_like_a_secret(name), "{name}");
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for text in [
            "risk-assessment-for-the-next-quarter",
            "https://a.example/@ada",
            "the token is invalid",
            "max_tokens: 100000",
        ] {
            assert_eq!(without_credentials(text), text);
        }
    }
}
