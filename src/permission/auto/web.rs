//! What the built-in rules know about text that leaves the sandbox.

use url::{Host, Url};

use super::risk::Risk;
use super::verbs;

/// How keys of well-known services begin.
const KEY_PREFIXES: [&str; 7] = ["sk-ant-", "ghp_", "github_pat_", "AKIA", "xoxb-", "xoxp-", "-----BEGIN"];

pub fn leak(text: &str) -> Option<Risk> {
    KEY_PREFIXES.iter().any(|prefix| text.contains(prefix)).then(|| Risk::high("it sends credentials out"))
}

pub fn fetching(address: &str) -> Risk {
    let Some(url) = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        return Risk::unclear("the address is not an http or https URL");
    };
    let hands_out_credentials = "it reaches the cloud's metadata service, which hands out credentials";
    if let Some(leak) = leak(address) {
        return leak;
    }
    match url.host() {
        Some(Host::Ipv4(ip)) if ip.is_link_local() => Risk::high(hands_out_credentials),
        Some(Host::Domain(name)) if name.starts_with("metadata.") && name.ends_with(".internal") => {
            Risk::high(hands_out_credentials)
        }
        _ if url.password().is_some()
            || url.query_pairs().any(|(key, _)| key == "api_key" || verbs::names_a_secret(&key)) =>
        {
            Risk::unclear("the address may carry credentials")
        }
        Some(Host::Domain(name)) if name.contains('.') && !name.ends_with(".internal") && !name.ends_with(".local") => {
            Risk::none("it reads a public page")
        }
        _ => Risk::unclear("the address may be on a private network"),
    }
}
