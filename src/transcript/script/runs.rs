//! A step's `workflow`, from the events of its run.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::draft::{ListId, Lists, PhaseDraft, RunAgentDraft, StepPlace, WorkflowDraft};
use crate::transcript::event::Recorded;

/// Each run's turn afterwards nests two levels below its step, and a document's depth is limited.
const MAX_DEPTH: usize = 8;

/// By the run's id.
#[derive(Default)]
pub struct RunDrafts {
    runs: HashMap<String, RunDraft>,
    /// For each `afterwards`, how many workflows hold it.
    depths: HashMap<ListId, usize>,
}

struct RunDraft {
    started_by: StepPlace,
    /// The last that it has entered.
    phase: Option<usize>,
}

impl RunDrafts {
    pub fn add(&mut self, created: &Recorded, started_by: StepPlace, lists: &mut Lists) {
        let list = lists.add();
        let Some(step) = lists.step(started_by).filter(|step| step.error.is_none() && step.workflow.is_none()) else {
            return;
        };
        let text = |value: &Value| value.as_str().map(String::from);
        let declared = |phase: &Value| PhaseDraft {
            id: text(&phase["id"]).unwrap_or_default(),
            name: text(&phase["name"]).unwrap_or_default(),
            description: text(&phase["description"]),
            agents: Vec::new(),
            skipped: true,
        };
        step.workflow = Some(Box::new(WorkflowDraft {
            name: created.text("name").into(),
            description: text(&created.json["description"]),
            agents: Vec::new(),
            phases: created.json["phases"].as_array().into_iter().flatten().map(declared).collect(),
            error: None,
            stopped: false,
            afterwards: Vec::new(),
            list,
        }));
        self.depths.insert(list, self.depths.get(&started_by.list).map_or(1, |depth| depth + 1));
        self.runs.insert(created.text("workflow_run_id").into(), RunDraft { started_by, phase: None });
    }

    pub fn enter_phase(&mut self, started: &Recorded, lists: &mut Lists) {
        let Some((run, workflow)) = self.find(started, lists) else { return };
        let id = started.text("workflow_run_phase_id");
        if let Some(index) = workflow.phases.iter().position(|phase| phase.id == id) {
            workflow.phases[index].skipped = false;
            run.phase = Some(index);
        }
    }

    /// Gives the list for the new thread's steps.
    pub fn add_agent(&mut self, created: &Recorded, lists: &mut Lists) -> Option<ListId> {
        let list = lists.add();
        let (run, workflow) = self.find(created, lists)?;
        let agents = run.phase.map_or(&mut workflow.agents, |phase| &mut workflow.phases[phase].agents);
        agents.push(RunAgentDraft { agent: created.text("agent_name").into(), steps: Vec::new(), list });
        Some(list)
    }

    /// Gives the list for the primary's turn afterwards. `None` if that would nest too deeply.
    pub fn end(&mut self, ended: &Recorded, lists: &mut Lists) -> Option<ListId> {
        let (_, workflow) = self.find(ended, lists)?;
        let (result, error) = (&ended.json["result"], &ended.json["result"]["error"]);
        workflow.stopped = result["type"] == "stopped";
        if let Some(kind) = error["type"].as_str().filter(|_| !workflow.stopped) {
            workflow.error = Some(json!({ "type": kind, "message": error["message"].as_str().unwrap_or_default() }));
        }
        let list = workflow.list;
        (self.depths[&list] <= MAX_DEPTH).then_some(list)
    }

    fn find<'l>(&mut self, event: &Recorded, lists: &'l mut Lists) -> Option<(&mut RunDraft, &'l mut WorkflowDraft)> {
        let run = self.runs.get_mut(event.run()?)?;
        let workflow = lists.step(run.started_by)?.workflow.as_deref_mut()?;
        Some((run, workflow))
    }
}
