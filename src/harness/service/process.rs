//! The process of a service: starting it, waiting until it is ready, and seeing it die.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use url::Url;

use crate::findings::ClientExit;
use crate::harness::cases::quoted_output;
use crate::harness::command::ClientProgram;
use crate::harness::process::child::pointed_at_the_mock;
use crate::harness::process::{CapturedProcess, OutputTail, in_a_shell};
use crate::harness::run::CaseInfo;
use crate::workspace::HttpClient;

pub const PROBE_INTERVAL: Duration = Duration::from_millis(50);
/// The others change from run to run, so only the trigger gets them.
const LASTING_VARIABLES: [&str; 3] =
    ["AGENTS_MOCK_AGENT_ID", "AGENTS_MOCK_ENVIRONMENT_ID", "AGENTS_MOCK_STALL_SECONDS"];

pub struct ServiceSetup {
    /// The shell command that starts it. `None` if something else does, such as Compose.
    pub command: Option<String>,
    /// It is ready once a GET of this has a status below 500.
    pub ready: Option<Url>,
    pub key: String,
    /// Set if it gets webhooks.
    pub webhook_secret: Option<String>,
}

pub struct ServiceProcess {
    pub setup: ServiceSetup,
    /// `None` before it is started, and if something else starts it.
    running: Mutex<Option<RunningService>>,
    http: HttpClient,
}

struct RunningService {
    output: OutputTail,
    /// Set if it has ended by itself.
    exit: watch::Receiver<Option<ClientExit>>,
    /// It runs, and takes no task.
    is_stuck: bool,
    stop: oneshot::Sender<HowToStop>,
    task: JoinHandle<()>,
}

pub enum HowToStop {
    Ask,
    Kill,
}

impl ServiceProcess {
    pub fn new(setup: ServiceSetup) -> Self {
        Self { setup, running: Mutex::default(), http: HttpClient::default() }
    }

    pub fn is_ours(&self) -> bool {
        self.setup.command.is_some()
    }

    pub fn needs_a_start(&self) -> bool {
        let is_unfit = |running: &RunningService| running.is_stuck || running.exit.borrow().is_some();
        self.is_ours() && self.running.lock().as_ref().is_none_or(is_unfit)
    }

    pub fn note_that_it_is_stuck(&self) {
        self.running.lock().iter_mut().for_each(|running| running.is_stuck = true);
    }

    pub async fn start(&self, program: &ClientProgram, case: &CaseInfo) -> Result<(), String> {
        let Some(line) = &self.setup.command else { return Ok(()) };
        self.stop(HowToStop::Kill).await;
        if self.probe().await.is_ok_and(|was_probed| was_probed) {
            return Err(
                "the URL of --ready answers before the service is started. Stop the program that has its port".into()
            );
        }
        let mut command = pointed_at_the_mock(in_a_shell(line), &program.url, &self.setup.key);
        let variables = case.variables().into_iter().filter(|(name, _)| LASTING_VARIABLES.contains(name));
        command.envs(variables.filter_map(|(name, value)| Some((name, value?))));
        command.envs(self.setup.webhook_secret.iter().map(|secret| ("ANTHROPIC_WEBHOOK_SIGNING_KEY", secret)));
        // Python would hold its output back, which would then appear beside a later run.
        command.env("PYTHONUNBUFFERED", "1");
        let mut process = CapturedProcess::spawn(command, &program.signals)?;
        let (output, (note_exit, exit), (stop, how_to_stop)) =
            (process.capture.tail.clone(), watch::channel(None), oneshot::channel());
        let task = tokio::spawn(async move {
            let exit = tokio::select! {
                exit = process.wait() => Some(exit),
                how = how_to_stop => {
                    if let Ok(HowToStop::Ask) = how {
                        process.child.stop().await;
                    }
                    None
                }
            };
            process.end().await;
            note_exit.send_replace(
                exit.map(|exit| if let ClientExit::Code(code) = exit { ClientExit::ServiceDied(code) } else { exit }),
            );
        });
        *self.running.lock() = Some(RunningService { output, exit, is_stuck: false, stop, task });
        Ok(())
    }

    pub async fn stop(&self, how: HowToStop) {
        let running = self.running.lock().take();
        if let Some(RunningService { stop, task, .. }) = running {
            stop.send(how).ok();
            task.await.ok();
        }
    }

    /// Ends if the service that runs now ends by itself, or at a signal.
    pub async fn ended(&self) -> ClientExit {
        let exit = self.running.lock().as_ref().map(|running| running.exit.clone());
        if let Some(mut exit) = exit
            && let Ok(Some(exit)) = exit.wait_for(Option::is_some).await.map(|exit| *exit)
        {
            return exit;
        }
        std::future::pending().await
    }

    /// How it ended, if it has by itself.
    pub fn death(&self) -> Option<String> {
        let Some(ClientExit::ServiceDied(code)) = *self.running.lock().as_ref()?.exit.borrow() else { return None };
        Some(format!("the service exited with {code}"))
    }

    /// With no `--ready`, it ends at once.
    pub async fn until_ready(&self, limit: Duration) -> Result<(), String> {
        let mut problem = "no answer".to_owned();
        let probing = async {
            while let Err(why) = self.probe().await {
                problem = why;
                sleep(PROBE_INTERVAL).await;
            }
        };
        let Err(_) = timeout(limit, probing).await else { return Ok(()) };
        Err(format!(
            "the service was not ready after {} s. The URL of --ready gives: {problem}. If it starts slowly, raise --timeout",
            limit.as_secs_f64()
        ))
    }

    /// `false` if there is no URL to ask.
    async fn probe(&self) -> Result<bool, String> {
        let Some(url) = &self.setup.ready else { return Ok(false) };
        match self.http.status_of_get(url).await? {
            status @ 500.. => Err(format!("status {status}")),
            _ => Ok(true),
        }
    }

    /// That of the service that runs now.
    pub fn output(&self) -> OutputTail {
        self.running.lock().as_ref().map(|running| running.output.clone()).unwrap_or_default()
    }

    pub fn with_its_output(&self, problem: &str) -> String {
        format!("{problem}\n{}", quoted_output("the service's", &self.output().since(0)).trim_start())
    }
}
