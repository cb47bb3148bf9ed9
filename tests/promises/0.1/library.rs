//! Every item of the Rust API, with its type.

use std::io;
use std::path::PathBuf;

use agents_mock::{Builder, Evaluator, MockServer, ToolCall, Verdict};
use serde_json::Value;

use super::FIXTURES;
use crate::support::Client;

struct Strict;

impl Evaluator for Strict {
    fn evaluate(&self, call: &ToolCall) -> Option<Verdict> {
        let ToolCall { session_id, tool, input, intent, events, .. } = call.clone();
        let _: (String, Value, Vec<String>, Vec<Value>) = (session_id, input, intent, events);
        assert_eq!(serde_json::json!(call)["tool"], tool, "{call:?}");
        Some(Verdict::deny().with_reason_code("strict"))
    }
}

fn is_shareable<T: Send + Sync + std::fmt::Debug>(value: T) -> T {
    value
}

#[tokio::test]
async fn the_rust_api_compiles_and_works() -> io::Result<()> {
    assert_ne!(is_shareable(Verdict::allow()).clone(), Verdict::ask());
    let plain: MockServer = is_shareable(MockServer::start()?);
    assert!(plain.inspector_url().starts_with(plain.url()));

    let builder: Builder = MockServer::builder().fixtures(PathBuf::from(FIXTURES)).seed(7_u64);
    let server = builder.evaluator(|_: &ToolCall| None).evaluator(Strict).start()?;
    let client = Client::new(server.url(), "auto").await;
    let session = client.create_session().await;
    let mut stream = client.stream(&session).await;
    client.say(&session, "@call glob").await;
    stream.until_idle().await;
    assert!(stream.events.iter().any(|event| event["evaluation"]["evaluated_permission"]["reason_code"] == "strict"));
    Ok(())
}
