//! How one workspace fares while another sends the costliest inputs that the limits allow.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{Client, Process, drain, message};

const MB: usize = 1024 * 1024;
const TIME_FOR_EACH: Duration = Duration::from_secs(6);
const HOSTILE_CONNECTIONS: usize = 4;

#[derive(Debug, Clone, Copy)]
enum Input {
    NestedCommands,
    WidePatterns,
    LongMessage,
    ManyValues,
    YamlAliases,
    LongTurn,
    FullRequestLog,
    LargeUpload,
}

pub async fn measure() {
    use Input::*;
    println!(
        "\n| Beside | Its answer, s | Flows | A flow's p99, ms | Slowest health check, ms |\n|---|---|---|---|---|"
    );
    for input in
        [NestedCommands, WidePatterns, LongMessage, ManyValues, YamlAliases, LongTurn, FullRequestLog, LargeUpload]
    {
        let server = Process::start(&[]);
        let (ready, is_ready) = tokio::sync::oneshot::channel();
        let url = server.url.clone();
        // On a thread of its own, or its large bodies would hold up the client that is measured.
        let hostile = std::thread::spawn(move || keep_sending(&url, input, ready));
        is_ready.await.unwrap();

        let client = Client::new(&server.url, "always_ask").await;
        let (mut flows, mut slowest_check) = (Vec::new(), Duration::ZERO);
        while !hostile.is_finished() {
            flows.push(time(client.approval_flow()).await);
            slowest_check = slowest_check.max(time(client.get("/_mock/health")).await);
        }
        flows.sort();
        let [p99, slowest_check] =
            [flows[flows.len() * 99 / 100], slowest_check].map(|time| time.as_secs_f64() * 1000.0);
        let answer = hostile.join().unwrap().as_secs_f64();
        println!("| {input:?} | {answer:.2} | {} | {p99:.1} | {slowest_check:.1} |", flows.len());
    }
}

async fn time(work: impl Future) -> Duration {
    let start = Instant::now();
    work.await;
    start.elapsed()
}

/// Gives the time that the server took for each request.
#[tokio::main(flavor = "current_thread")]
async fn keep_sending(url: &str, input: Input, ready: tokio::sync::oneshot::Sender<()>) -> Duration {
    let client = Client::new(url, "auto").await.in_workspace("hostile", "auto").await;
    client.ok(Method::PATCH, "/_mock/settings", Some(&json!({"start_grace_ms": 0}))).await;
    let request = arrange(&client, input).await;
    ready.send(()).unwrap();

    let (start, mut requests) = (Instant::now(), 0);
    while start.elapsed() < TIME_FOR_EACH {
        join_all((0..HOSTILE_CONNECTIONS).map(|_| send_and_tidy_up(&client, request.try_clone().unwrap()))).await;
        requests += HOSTILE_CONNECTIONS as u32;
    }
    start.elapsed() / requests
}

/// A full server would refuse the input, and that costs it nothing.
async fn send_and_tidy_up(client: &Client, request: RequestBuilder) {
    let response = request.send().await.unwrap();
    let path = response.url().path().to_owned();
    assert_eq!(response.status(), 200, "{path}: {}", response.text().await.unwrap());
    if !matches!(path.as_str(), "/v1/sessions" | "/v1/files") {
        return drain(response).await;
    }
    let made: Value = response.json().await.unwrap();
    client.ok(Method::DELETE, &format!("{path}/{}", made["id"].as_str().unwrap()), None).await;
}

/// Gives the request to repeat.
async fn arrange(client: &Client, input: Input) -> RequestBuilder {
    let post = |path: &str, body: Value| client.prepare(Method::POST, path).json(&body);
    let session_saying = |texts: &[&str]| {
        let mut params = client.session_params();
        params["initial_events"] = texts.iter().map(|text| message(text)).collect();
        post("/v1/sessions", params)
    };
    match input {
        Input::NestedCommands => {
            let call = json!({"command": format!("{}ls{}", "$(".repeat(2700), ")".repeat(2700))});
            session_saying(&[&"Keep a/b. ".repeat(6500), &format!("@call bash {call}\n").repeat(1000)])
        }
        Input::WidePatterns => {
            let rules = json!({"rules": [{"unless_user_says": r"[\s\S]".repeat(265), "verdict": "deny"}]});
            client.prepare(Method::PUT, "/_mock/evaluator").json(&rules)
        }
        Input::LongMessage => {
            let scenario = |number| json!({"match": {"message": format!("sales {number}")}, "steps": [{}]});
            client.post("/_mock/scenarios", &(0..200).map(scenario).collect()).await;
            session_saying(&[&"the sales rose. ".repeat(31 * MB / 16)])
        }
        Input::ManyValues => {
            let schema = json!({"type": "object", "examples": vec![json!({"a": 0}); 124_000]});
            let tool = json!({"type": "custom", "name": "wide", "description": "Wide", "input_schema": schema});
            post("/v1/agents", json!({"name": "Wide", "model": "claude-opus-5-5", "tools": [tool]}))
        }
        Input::YamlAliases => {
            let rule = "\n- {verdict: deny, reason_code: *long}".repeat(999);
            let rules = format!("rules:\n- {{verdict: deny, reason_code: &long {}}}{rule}", "x".repeat(60_000));
            client.prepare(Method::PUT, "/_mock/evaluator").body(rules)
        }
        Input::LongTurn => {
            let step = json!({"say": "Looking.", "calls": [{"tool": "bash", "input": {"command": "ls"}}]});
            client.post("/_mock/scenarios", &json!({"steps": vec![step; 10_000]})).await;
            session_saying(&["go"])
        }
        Input::FullRequestLog => {
            let unknown_field = json!({"x": vec![json!({"a": 0}); 490]});
            for _ in 0..10_000 {
                drain(client.request(Method::POST, "/v1/agents", Some(&unknown_field)).await).await;
            }
            client.prepare(Method::GET, "/_mock/requests")
        }
        Input::LargeUpload => client.upload("/v1/files", "file", "large.bin", &vec![b'x'; 127 * MB]),
    }
}
