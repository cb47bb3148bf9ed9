//! Cases and exploring for a test that calls its client itself. It keeps its key, so its client can outlive a run.

use std::sync::Arc;

use serde_json::Value;

use super::arrange::{arrange, default_case, find_resources};
use super::run::Terms;
use super::test_state::{Exploration, TestState, TimedRun};
use crate::contract::cases::{Case, ClientExit, Group, RunResult};
use crate::contract::explore::{Explorer, Options, Run, Summary};
use crate::contract::{FindingRule, Palette};
use crate::runtime::deployments;
use crate::runtime::mock::Mock;
use crate::runtime::workspace::Workspace;
use crate::wire::error::{ApiError, ApiResult, ensure};

/// The test that a key stands for.
pub struct Test {
    pub mock: Arc<Mock>,
    pub key: Vec<u8>,
}

pub enum Step {
    Run(Arc<TimedRun>),
    CaseJudged(Box<Case>, Box<RunResult>),
    Explored { summary: Summary, text: String },
}

impl Test {
    pub fn begin_case(&self, case: Case, terms: &Terms) -> ApiResult<Step> {
        refuse_restart(&case)?;
        let current = TimedRun::new(arrange(&self.mock, &self.workspace()?, case, terms)?, 0, None);
        Ok(self.keep(TestState { current, exploration: None }))
    }

    /// What the test has arranged so far becomes part of each case.
    pub fn begin_exploring(
        &self,
        mut bases: Vec<Case>,
        options: Options,
        terms: Terms,
        replay: String,
    ) -> ApiResult<Step> {
        let original = self.workspace()?;
        ensure(original.sessions.recorder().is_none(), || {
            ApiError::mock(409, "a case or an exploration is under way with this key; POST /_mock/reset ends it")
        })?;
        let posted = original.setup.posted_scenarios();
        if bases.is_empty() {
            bases.push(default_case(!posted.is_empty() || !original.setup.fixtures().scenarios.is_empty())?);
        }
        for base in &mut bases {
            refuse_restart(base)?;
            find_resources(&original, base)?;
            add_new(&mut base.scenarios, posted.clone());
            add_settings_and_faults(base, &original);
        }
        let mut explorer = Explorer::new(bases, options)?;
        let run = next_run(&mut explorer).ok_or_else(|| ApiError::mock(500, "there was nothing to run"))?;
        let step = self.begin_run(Exploration { explorer, run, terms, original: original.clone(), replay }, 0)?;
        original.note_explored();
        Ok(step)
    }

    /// `None` if that run is over.
    pub fn run(&self, number: usize) -> Option<Arc<TimedRun>> {
        self.mock.with_test(&self.key, |state| state.current.clone()).filter(|current| current.number == number)
    }

    /// Judges the current run, and begins the next one if there is one.
    pub async fn finish_run(&self, exit: ClientExit, error: String, allowed: &[FindingRule]) -> ApiResult<Step> {
        let none = || ApiError::mock(409, "no case is under way with this key, or a reset has ended it");
        let current = self.mock.with_test(&self.key, |state| state.current.clone()).ok_or_else(none)?;
        let result = current.finish(exit, error, allowed).await;
        let Some(mut exploration) = self.mock.with_test(&self.key, |state| state.exploration.take()).flatten() else {
            return Ok(Step::CaseJudged(Box::new(current.run.case.clone()), Box::new(result)));
        };
        exploration.explorer.record(&exploration.run, result);
        let Some(run) = next_run(&mut exploration.explorer) else {
            self.mock.end_exploration(&self.key, exploration.original);
            let summary = exploration.explorer.summary();
            let text = summary.text(|story| exploration.replay.replace("{}", &story.file_name()), Palette::PLAIN);
            if let Some(page) = &exploration.terms.page {
                page.excuse(&summary.excused_runs);
                page.conclude(text.clone());
            }
            return Ok(Step::Explored { summary, text });
        };
        self.begin_run(Exploration { run, ..exploration }, current.number + 1)
    }

    fn begin_run(&self, exploration: Exploration, number: usize) -> ApiResult<Step> {
        let Exploration { run, terms, original, .. } = &exploration;
        let copy = Arc::new(original.copy_for_a_run(&self.mock.shared));
        deployments::set_all_timers(&copy);
        self.mock.swap_workspace(&self.key, copy.clone(), original);
        let arranged = arrange(&self.mock, &copy, run.case(), terms);
        let case_run = arranged.inspect_err(|_| self.mock.end_exploration(&self.key, original.clone()))?;
        let current = TimedRun::new(case_run, number, run.patience);
        Ok(self.keep(TestState { current, exploration: Some(exploration) }))
    }

    fn keep(&self, state: TestState) -> Step {
        let current = state.current.clone();
        self.mock.set_test(&self.key, state);
        Step::Run(current)
    }

    fn workspace(&self) -> ApiResult<Arc<Workspace>> {
        Ok(self.mock.caller(&self.key)?.workspace)
    }
}

/// One at a time, so that a hang is confirmed before others like it are waited for.
fn next_run(explorer: &mut Explorer) -> Option<Run> {
    explorer.next_batch(1)?.runs.pop()
}

fn refuse_restart(case: &Case) -> ApiResult<()> {
    ensure(case.group != Some(Group::Restart), || {
        ApiError::invalid(format_args!("{:?} kills its client, so only `agents-mock contract` can run it", case.name))
    })
}

fn add_settings_and_faults(case: &mut Case, workspace: &Workspace) {
    for (name, value) in workspace.setup.current().settings.changes_from(&workspace.setup.fixtures().settings) {
        case.settings.entry(name).or_insert(value);
    }
    add_new(&mut case.faults, workspace.faults.lock().views().map(|fault| fault.spec()).collect());
}

/// A case that this test has saved has them already.
fn add_new(list: &mut Vec<Value>, mut more: Vec<Value>) {
    more.retain(|item| !list.contains(item));
    list.extend(more);
}
