//! Logs what the fixtures define, and loads them again when their files change.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::api::record::Resource;
use crate::project::{FileTimes, Fixture, Fixtures, load_folders};
use crate::wire::id::Id;
use crate::wire::text::one_line;
use crate::workspace::WorkspaceRegistry;

const WATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Goes on until the process ends.
pub fn watch(folders: Vec<PathBuf>, registry: Arc<WorkspaceRegistry>) {
    let mut loaded = file_times(&folders, &registry);
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(WATCH_INTERVAL);
            let seen = file_times(&folders, &registry);
            if seen == loaded {
                continue;
            }
            // An editor, or a checkout, writes in several steps.
            std::thread::sleep(WATCH_INTERVAL);
            if file_times(&folders, &registry) == seen {
                reload(&folders, &registry);
                loaded = seen;
            }
        }
    });
}

fn file_times(folders: &[PathBuf], registry: &WorkspaceRegistry) -> FileTimes {
    FileTimes::of(folders, &registry.shared.fixtures.latest().sources)
}

fn reload(folders: &[PathBuf], registry: &WorkspaceRegistry) {
    let fixtures = &registry.shared.fixtures;
    match load_folders(folders) {
        Ok(new) => {
            fixtures.replace(new);
            log_fixtures(&fixtures.latest());
            tracing::info!("the fixtures were loaded again");
        }
        Err(problem) => {
            for line in problem.lines() {
                tracing::warn!("the old fixtures stay: {line}");
            }
            fixtures.keep_because(problem);
        }
    }
}

pub fn log_fixtures(fixtures: &Fixtures) {
    log_resources(&fixtures.agents, |agent| &agent.config.name);
    log_resources(&fixtures.environments, |environment| &environment.name);
    log_resources(&fixtures.memory_stores, |store| &store.name);
    log_resources(&fixtures.vaults, |vault| &vault.display_name);
    log_resources(&fixtures.deployments, |deployment| &deployment.name);
    for (folder, skill) in &fixtures.skills {
        log_resource("skill", skill.id, &skill.name, folder);
    }
    for (kind, count) in [("scenarios", fixtures.scenarios.len()), ("expectations", fixtures.expectations.count())] {
        if count > 0 {
            tracing::info!("{kind}: {count}");
        }
    }
    for warning in &fixtures.diagnostics {
        tracing::warn!("{warning}");
    }
}

fn log_resources<T: Resource>(fixtures: &[Fixture<T>], name: fn(&T) -> &String) {
    for fixture in fixtures {
        log_resource(T::TYPE, fixture.record.id, name(&fixture.record.body), fixture.path());
    }
}

fn log_resource(kind: &str, id: Id, name: &str, path: &Path) {
    tracing::info!("{kind} {id} {name:?} from {}", one_line(&path.to_string_lossy()));
}
