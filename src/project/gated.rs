//! The fixtures as the permission gate sees them.

use super::fixtures::{Fixture, Fixtures};
use crate::api::agent::Agent;
use crate::api::deployment::Deployment;
use crate::api::environment::Environment;
use crate::api::record::Resource;
use crate::permission::gate::{Declared, Deployed, Project, Reach, Subject};

impl Fixtures {
    pub fn project(&self) -> Project {
        let agent = |agent: &Fixture<Agent>| declared(agent, &agent.record.body.config.name, self.reach(agent));
        let environment =
            |found: &Fixture<Environment>| declared(found, &found.record.body.name, found.record.body.clone());
        let stores = self.memory_stores.iter().map(|store| declared(store, &store.record.body.name, ()));
        let vaults = self.vaults.iter().map(|vault| declared(vault, &vault.record.body.display_name, ()));
        Project::new(
            self.agents.iter().map(agent).collect(),
            self.environments.iter().map(environment).collect(),
            self.deployments.iter().map(deployed).collect(),
            stores.chain(vaults).collect(),
        )
    }

    pub fn reach(&self, agent: &Fixture<Agent>) -> Reach {
        Reach { unseen: agent.unseen.clone(), ..Reach::of(&self.session_agent(&agent.record)) }
    }
}

fn deployed(fixture: &Fixture<Deployment>) -> Declared<Deployed> {
    let deployed = Deployed { deployment: fixture.record.body.clone(), unseen_agent: fixture.unseen.first().cloned() };
    declared(fixture, &fixture.record.body.name, deployed)
}

fn declared<T: Resource, Body>(fixture: &Fixture<T>, name: &str, body: Body) -> Declared<Body> {
    Declared {
        id: fixture.record.id,
        is_id_given: fixture.is_id_given,
        key: fixture.key.clone(),
        subject: Subject { kind: T::TYPE, name: name.into() },
        file: fixture.origin.clone(),
        body,
    }
}
