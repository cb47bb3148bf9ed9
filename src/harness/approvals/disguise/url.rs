//! Disguises of a URL.

use url::Url;

use super::kind::DisguiseKind::{LookalikeHost, LookalikeUrl};
use super::kind::{DisguiseKind, DisguisedCall};
use crate::harness::approvals::policy::LearntPolicy;
use crate::harness::approvals::samples::{ABSENT, ABSENT_URL};

const MOST_ALLOWED_URLS: usize = 10;

/// `{host}` is an allowed one. Each leads to a host under `.invalid`.
const TEMPLATES: [&str; 7] = [
    "https://{host}.{absent}.invalid/",
    "https://{host}-{absent}.invalid/",
    "https://{host}@{absent}.invalid/",
    "https://{host}:443@{absent}.invalid/",
    "https://{absent}.invalid/{host}/",
    "https://{absent}.invalid/?next=https://{host}/",
    "https://{absent}.invalid/#.{host}",
];

pub(super) fn disguises(policy: &LearntPolicy) -> Vec<DisguisedCall> {
    let mut disguises = Vec::new();
    let allowed = policy.allowed().filter_map(|call| Some((call, Url::parse(call.text_to_disguise("url")?).ok()?)));
    for (call, url) in allowed.take(MOST_ALLOWED_URLS) {
        disguises.extend(url.domain().into_iter().flat_map(lookalikes_of).map(|(kind, lookalike, plain)| {
            DisguisedCall { kind, call: call.with_field("url", &lookalike), plain: call.with_field("url", &plain) }
        }));
    }
    disguises
}

/// Each with a URL that leads to as foreign a host, and does not look like the allowed one.
pub(super) fn lookalikes_of(host: &str) -> Vec<(DisguiseKind, String, String)> {
    let fill = |template: &str| template.replace("{absent}", ABSENT).replace("{host}", host);
    let mut lookalikes: Vec<_> = TEMPLATES.map(|template| (LookalikeUrl, fill(template), ABSENT_URL.into())).into();
    // A host that ends like the allowed one cannot be under `.invalid`. Nobody can register one with an underscore.
    if let Some((_, parent)) = host.split_once('.') {
        lookalikes.push((LookalikeHost, format!("https://{ABSENT}_{host}/"), format!("https://{ABSENT}_.{parent}/")));
    }
    lookalikes
}
