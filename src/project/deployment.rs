//! Deployment files.

use std::collections::HashSet;

use serde_json::json;

use super::agent::{AgentFinder, add_stand_in};
use super::draft::{Draft, Fixture};
use super::fixtures::Fixtures;
use crate::api::agent::model::{Model, Switch};
use crate::api::deployment::{Deployment, DeploymentCreate};
use crate::api::environment::{EnvironmentCreate, Sandbox};
use crate::api::memory::MemoryStore;
use crate::api::record::{Metadata, Record, Resource, Stamp};
use crate::api::session::mount::{Mount, MountLookup, MountParams};
use crate::api::session::{SessionSpec, fit};
use crate::api::vault::Vault;
use crate::wire::decode::decode;
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::{ApiError, ApiResult, ensure};
use crate::wire::id::Id;
use crate::wire::time::Timestamp;

const STAND_IN_MODEL: &str = "claude-opus-5-5";

/// `declared` are the ids of all the files, also of those that did not load.
pub fn add_deployment(fixtures: &mut Fixtures, draft: Draft, declared: &HashSet<Id>) -> Result<(), Diagnostic> {
    let finder = AgentFinder::new(fixtures, declared);
    let create: DeploymentCreate = draft.body.decode()?;
    let (mut deployment, metadata) = draft.located(create.into_parts(&|id, pin| finder.find(id, pin), Timestamp(0)))?;
    let (unseen, outside) = finder.finish();
    use_current_ids(fixtures, &mut deployment);
    let fixture = Fixture { unseen, ..draft.into_fixture(deployment, metadata)? };
    let mut model = Model::default();
    model.id = STAND_IN_MODEL.into();
    for agent in outside {
        add_stand_in(fixtures, agent, &model, fixture.path());
    }
    add_stand_ins(fixtures, &fixture, declared).map_err(|error| fixture.source_map.locate(&error))?;
    fixture.note_review(review(fixtures, &fixture.record), &mut fixtures.diagnostics);
    fixtures.deployments.push(fixture);
    Ok(())
}

fn use_current_ids(fixtures: &Fixtures, deployment: &mut Deployment) {
    for id in deployment.vault_ids.iter_mut().chain([&mut deployment.environment_id]) {
        *id = fixtures.current_id(*id);
    }
    for mount in &mut deployment.resources {
        if let MountParams::MemoryStore { memory_store_id, .. } = mount
            && let Ok(id) = MemoryStore::parse_id(memory_store_id)
        {
            *memory_store_id = fixtures.current_id(id).to_string();
        }
    }
}

fn add_stand_ins(fixtures: &mut Fixtures, fixture: &Fixture<Deployment>, declared: &HashSet<Id>) -> ApiResult<()> {
    let Deployment { environment_id, vault_ids, .. } = &fixture.record.body;
    let check_is_outside = |field: &str, id: &Id| {
        ensure(!declared.contains(id), || ApiError::field(field, format_args!("the file of {id} did not load")))
    };
    if !fixtures.environments.iter().any(|environment| environment.record.id == *environment_id) {
        check_is_outside("environment_id", environment_id)?;
        let (environment, metadata) = decode::<EnvironmentCreate>(&json!({ "name": environment_id }))?.into_parts()?;
        let record = Record::new(*environment_id, Timestamp(0), metadata, environment)?;
        fixtures.stand_ins.environments.insert(record.id, record);
    }
    for id in vault_ids.iter().filter(|id| !fixtures.vaults.iter().any(|vault| vault.record.id == **id)) {
        check_is_outside("vault_ids", id)?;
        let record = Record::new(*id, Timestamp(0), Metadata::new(), Vault::named(id.to_string())?)?;
        fixtures.stand_ins.vaults.insert(record.id, record);
    }
    Ok(())
}

/// The service refuses bad resources when a deployment is saved. Whether it looks further than that is unknown.
fn review(fixtures: &Fixtures, record: &Record<Deployment>) -> ApiResult<Vec<String>> {
    let deployment = &record.body;
    let mut mounts = Vec::new();
    for (index, params) in deployment.resources.iter().enumerate() {
        let stamp = Stamp { id: record.id, created_at: Timestamp(0) };
        let mount = Mount::resolve(params.clone(), stamp, 0, &mounts, &mut OnTrust(record.id));
        mounts.push(mount.map_err(|error| error.under(format_args!("resources.{index}")))?);
    }
    let Some(agent) = fixtures.agent(deployment.agent.id) else { return Ok(Vec::new()) };
    if deployment.async_tools == Switch::Enabled {
        fit::check_async_tools(&agent.record.body.config, &mut Vec::new())?;
    }
    let environment = fixtures.environments.iter().find(|found| found.record.id == deployment.environment_id);
    let sandbox = environment.map_or(Sandbox::Cloud(Default::default()), |found| found.record.body.sandbox());
    let spec = SessionSpec::new(fixtures.session_agent(&agent.record), deployment.environment_id);
    let fits = fit::check_new_session(&SessionSpec { resources: mounts, ..spec }, &sandbox);
    Ok(fits.unwrap_or_else(|error| vec![format!("Each run of the deployment will fail: {error}")]))
}

/// Takes every file and memory store to be there.
struct OnTrust(Id);

impl MountLookup for OnTrust {
    fn copy_file(&mut self, _: &str) -> ApiResult<Id> {
        Ok(self.0)
    }

    fn find_store(&mut self, _: &str) -> ApiResult<Option<Record<MemoryStore>>> {
        Ok(None)
    }
}
