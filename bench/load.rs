//! What only agents-mock can be asked: whole approval flows, growth with state, and memory. `bench/run.py` runs it.
//!
//! Name parts to run only those: `flows`, `keys`, `growth` and `neighbours`. `BASELINE` names another build for the flows.

mod neighbours;
#[path = "../tests/support/mod.rs"]
mod support;

use std::time::Instant;

use futures_util::{StreamExt, stream};
use reqwest::Method;
use serde_json::json;
use support::{Client, Process};

/// The load generator shares the cores with the server, so it should take little of them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const CONNECTIONS: usize = 32;
const FLOWS_PER_ROUND: usize = 20_000;
const FLOW_ROUNDS: usize = 10;
const SAMPLES: usize = 2000;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let parts: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let is_wanted = |name: &str| parts.is_empty() || parts.iter().any(|part| part == name);
    if is_wanted("flows") {
        flows().await;
        paused_memory().await;
    }
    if is_wanted("keys") {
        flows_with_new_keys().await;
    }
    if is_wanted("growth") {
        println!("\n| Growth from 1,000 | Send | Get | Page |\n|---|---|---|---|");
        for (state, count) in
            [(State::Sessions, 10_000), (State::Workspaces, 10_000), (State::Events, 10_000), (State::Events, 100_000)]
        {
            growth(state, count).await;
        }
    }
    if is_wanted("neighbours") {
        neighbours::measure().await;
    }
}

/// The builds take turns, so that noise hits both alike.
async fn flows() {
    let mut servers = vec![("agents-mock", Process::start(&[]))];
    servers.extend(std::env::var("BASELINE").map(|binary| ("baseline", Process::of_binary(&binary, &[]))));
    let mut subjects = Vec::new();
    for (name, server) in servers {
        subjects.push((name, Client::new(&server.url, "always_ask").await, server, Rounds::default()));
    }
    for _ in 0..FLOW_ROUNDS {
        for (_, client, server, rounds) in &mut subjects {
            rounds.add(server, async |_| client.approval_flow().await).await;
        }
    }
    for (name, .., rounds) in subjects {
        rounds.print(name);
    }
}

async fn flows_with_new_keys() {
    let server = Process::start(&["--forget-idle", "2"]);
    let (client, mut rounds) = (Client::new(&server.url, "always_ask").await, Rounds::default());
    for round in 0..FLOW_ROUNDS {
        let flow =
            async |number| client.in_workspace(&format!("{round}-{number}"), "always_ask").await.approval_flow().await;
        rounds.add(&server, flow).await;
    }
    rounds.print("A new key for each");
}

#[derive(Default)]
struct Rounds {
    seconds: f64,
    memory: Vec<String>,
}

impl Rounds {
    async fn add(&mut self, server: &Process, flow: impl AsyncFn(usize)) {
        let start = Instant::now();
        stream::iter(0..FLOWS_PER_ROUND).for_each_concurrent(CONNECTIONS, |number| flow(number)).await;
        self.seconds += start.elapsed().as_secs_f64();
        self.memory.push(format!("{:.1}", server.resident_kib() / 1024.0));
    }

    fn print(&self, name: &str) {
        println!("{name}: {:.0} flows a second", (FLOW_ROUNDS * FLOWS_PER_ROUND) as f64 / self.seconds);
        println!("  memory after each {FLOWS_PER_ROUND}, MiB: {}", self.memory.join(", "));
    }
}

async fn paused_memory() {
    const SESSIONS: usize = 10_000;
    let server = Process::start(&[]);
    let client = client_without_grace(&server).await;
    let before = server.resident_kib();
    for _ in 0..SESSIONS {
        client.say(&client.create_session().await, r#"@call bash {"command": "ls"}"#).await;
    }
    println!("A paused session, KiB: {:.1}", (server.resident_kib() - before) / SESSIONS as f64);
}

async fn client_without_grace(server: &Process) -> Client {
    let client = Client::new(&server.url, "always_ask").await;
    client.ok(Method::PATCH, "/_mock/settings", Some(&json!({"start_grace_ms": 0}))).await;
    client
}

#[derive(Debug, Clone, Copy)]
enum State {
    Sessions,
    Workspaces,
    Events,
}

struct Subject {
    _server: Process,
    client: Client,
    session: String,
    page: String,
}

impl Subject {
    async fn with(state: State, count: usize) -> Self {
        const EVENTS_PER_TURN: usize = 9;
        let server = Process::start(&[]);
        let client = client_without_grace(&server).await;
        let session = client.create_session().await;
        for index in 0..count {
            match state {
                State::Sessions => drop(client.create_session().await),
                State::Workspaces => drop(client.in_workspace(&format!("key-{index}"), "auto").await),
                State::Events if index % EVENTS_PER_TURN == 0 => client.say(&session, "hello").await,
                State::Events => {}
            }
        }
        // A page from the middle of the list, where the list is what has grown.
        let (list, pages) = match state {
            State::Sessions => ("/v1/sessions".into(), count / 40),
            State::Workspaces => ("/v1/agents".into(), 0),
            State::Events => (format!("{session}/events"), count / 40),
        };
        let mut page = format!("{list}?limit=20");
        for _ in 0..pages {
            page = format!("{list}?limit=20&page={}", client.get(&page).await["next_page"].as_str().unwrap());
        }
        Self { _server: server, client, session, page }
    }

    async fn time(&self, operation: usize) -> f64 {
        let start = Instant::now();
        match operation {
            0 => self.client.say(&self.session, "hello").await,
            _ => drop(
                self.client.request(Method::GET, [&self.session, &self.page][operation - 1], None).await.bytes().await,
            ),
        }
        start.elapsed().as_secs_f64()
    }
}

/// The two servers take turns, so that noise hits both alike.
async fn growth(state: State, count: usize) {
    let subjects = [Subject::with(state, 1000).await, Subject::with(state, count).await];
    let mut ratios = [0.0; 3];
    // Sends come last and are fewer, because they add events.
    for (operation, samples) in [(1, SAMPLES), (2, SAMPLES), (0, SAMPLES / 20)] {
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..samples {
            for (subject, times) in subjects.iter().zip(&mut times) {
                times.push(subject.time(operation).await);
            }
        }
        let [small, large] = times.map(|mut times| *times.select_nth_unstable_by(samples / 2, f64::total_cmp).1);
        ratios[operation] = large / small;
    }
    println!("| {state:?} to {count} | {:.2} | {:.2} | {:.2} |", ratios[0], ratios[1], ratios[2]);
}
