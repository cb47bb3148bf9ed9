//! The create request that a file stands for: with its prose, the files that it takes in, and ids for its paths.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::declarations::Declaration;
use super::glob::{expand_glob, is_glob};
use super::identity::Identity;
use super::kind::FixtureKind;
use super::links::{Link, Linked, Links};
use super::outline::segments;
use super::paths::{beside, folder_name, is_yaml_or_json, stem};
use super::reference::VersionPin;
use super::shape::KEYS_FOR_EDITORS;
use super::source_file::SourceFile;
use crate::wire::decode::decode;
use crate::wire::diagnostic::{Diagnostic, Locate, Place};
use crate::wire::error::ApiError;
use crate::wire::id::Id;
use crate::wire::json::{Object, RawJson};
use crate::wire::limits::FILES_IN_A_GLOB;
use crate::wire::yaml;

/// The lists of an agent in which a path stands for the entries of another file.
const INCLUDING_LISTS: [&str; 2] = ["tools", "mcp_servers"];

/// Where each part of a body is written.
#[derive(Debug)]
pub struct SourceMap {
    pub source: Arc<SourceFile>,
    /// By the field of an entry that has moved, its file and its field there.
    moved: HashMap<String, (Arc<SourceFile>, String)>,
}

impl SourceMap {
    pub fn new(source: Arc<SourceFile>) -> Self {
        Self { source, moved: HashMap::new() }
    }

    pub fn locate(&self, error: &ApiError) -> Diagnostic {
        let (source, field) = self.find(error.field.as_deref().unwrap_or_default());
        source.locate_at(error, &field)
    }

    fn find(&self, field: &str) -> (&SourceFile, String) {
        let segments: Vec<&str> = segments(field).collect();
        let entry_end =
            segments.iter().position(|segment| segment.parse::<usize>().is_ok()).map_or(0, |index| index + 1);
        let (entry, rest) = segments.split_at(entry_end);
        match self.moved.get(&entry.join(".")) {
            Some((source, own)) => (source, format!("{own}.{}", rest.join("."))),
            None => (&self.source, field.into()),
        }
    }
}

impl Locate for SourceMap {
    fn place(&self, field: &str) -> Place {
        let (source, field) = self.find(field);
        source.place(&field)
    }
}

/// The files that agents take in. Many agents can share one.
#[derive(Default)]
pub struct Included {
    files: BTreeMap<PathBuf, Arc<SourceFile>>,
}

impl Included {
    pub fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.files.values()
    }

    fn read(&mut self, path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
        if let Some(source) = self.files.get(path) {
            return Ok(source.clone());
        }
        let source = Arc::new(SourceFile::read(path)?);
        self.files.insert(path.into(), source.clone());
        Ok(source)
    }
}

/// What `ant apply` would send for a file.
#[derive(Debug)]
pub struct Request {
    /// As text, which takes far less memory than a tree.
    pub json: RawJson,
    /// The resources that it names.
    pub references: Vec<(Id, VersionPin)>,
    pub skill_urls: Vec<String>,
}

pub struct Body {
    value: Value,
    references: Vec<(Id, VersionPin)>,
    skill_urls: Vec<String>,
    pub source_map: SourceMap,
}

impl Body {
    pub fn of(
        declaration: &Declaration,
        links: &Links,
        identities: &[Option<Identity>],
        included: &mut Included,
    ) -> Result<Self, Diagnostic> {
        let Declaration { kind, source, .. } = declaration;
        let mut value = source.single(kind.name())?.clone();
        if let Value::Object(fields) = &mut value {
            complete(fields, *kind, source).map_err(|error| source.locate(&error))?;
        }
        let mut body =
            Self { value, references: Vec::new(), skill_urls: Vec::new(), source_map: SourceMap::new(source.clone()) };
        body.fill_in(links, identities)?;
        for list in INCLUDING_LISTS.into_iter().filter(|_| *kind == FixtureKind::Agent) {
            body.include(list, included)?;
        }
        Ok(body)
    }

    pub fn decode<Create: DeserializeOwned>(&self) -> Result<Create, Diagnostic> {
        decode(&self.value).map_err(|error| self.source_map.locate(&error))
    }

    pub fn into_parts(self) -> (Request, SourceMap) {
        let Self { value, references, skill_urls, source_map } = self;
        (Request { json: RawJson::of(&value), references, skill_urls }, source_map)
    }

    fn fill_in(&mut self, links: &Links, identities: &[Option<Identity>]) -> Result<(), Diagnostic> {
        let source = self.source_map.source.clone();
        for (slot, links) in links {
            let mut entries = Vec::new();
            for Link { field, to } in links {
                self.source_map
                    .moved
                    .insert(format!("{}.{}", slot.field, entries.len()), (source.clone(), field.clone()));
                entries.push(match to {
                    Linked::Entry(entry) => {
                        let id = slot.id_in(entry).and_then(|id| Id::parse(slot.kind.prefix()?, id));
                        let pin = if entry["version"].is_number() { VersionPin::Fixed } else { VersionPin::Latest };
                        self.references.extend(id.map(|id| (id, pin)));
                        entry.clone()
                    }
                    Linked::Url(entry, url) => {
                        self.skill_urls.push(url.clone());
                        entry.clone()
                    }
                    Linked::File(file) => {
                        let id = identities[file.index].ok_or_else(|| source.refuse(field, "that file has no id"))?.id;
                        self.references.push((id, file.pin));
                        slot.entry(id.as_str(), file.settings.clone())
                    }
                });
            }
            if let Some(value) = self.value.pointer_mut(&slot.pointer()) {
                *value = if slot.is_list { entries.into() } else { entries.pop().unwrap_or_default() };
            }
        }
        Ok(())
    }

    fn include(&mut self, list: &str, included: &mut Included) -> Result<(), Diagnostic> {
        let Some(Value::Array(entries)) = self.value.get_mut(list) else { return Ok(()) };
        let (source, moved) = (&self.source_map.source, &mut self.source_map.moved);
        for (index, entry) in std::mem::take(entries).into_iter().enumerate() {
            let field = format!("{list}.{index}");
            let refusal = |cause: String| source.refuse(&field, &cause);
            let Some(text) = entry.as_str() else {
                moved.insert(format!("{list}.{}", entries.len()), (source.clone(), field));
                entries.push(entry);
                continue;
            };
            for path in files_named(&source.path, text.trim()).map_err(refusal)? {
                let file = included.read(&path)?;
                for (index, item) in yaml::items(&file.value).iter().enumerate() {
                    let own = if file.value.is_array() { index.to_string() } else { String::new() };
                    moved.insert(format!("{list}.{}", entries.len()), (file.clone(), own));
                    entries.push(item.clone());
                }
                if entries.len() > FILES_IN_A_GLOB {
                    return Err(refusal(format!("this makes more than {FILES_IN_A_GLOB} entries")));
                }
            }
        }
        Ok(())
    }
}

fn files_named(file: &Path, text: &str) -> Result<Vec<PathBuf>, String> {
    if !is_glob(text) {
        let path = beside(file, text);
        let hint = "an entry here is an object, or the path of a file that holds some";
        return if path.is_file() { Ok(vec![path]) } else { Err(format!("{text:?} leads to no file; {hint}")) };
    }
    let mut matches = expand_glob(&file.with_file_name(""), text)?;
    matches.retain(|path| is_yaml_or_json(path) && path.is_file());
    if matches.is_empty() { Err(format!("{text:?} matches no YAML or JSON file")) } else { Ok(matches) }
}

/// Takes out the keys that are no part of the request, and adds the name and the prose.
fn complete(fields: &mut Object, kind: FixtureKind, source: &SourceFile) -> Result<(), ApiError> {
    fields.retain(|key, _| key != "id" && !KEYS_FOR_EDITORS.contains(&key.as_str()));
    if fields.remove("type").is_some_and(|written| written.as_str().map(str::trim) != Some(kind.name())) {
        return Err(ApiError::field("type", format_args!("expected {:?}", kind.name())));
    }
    let name = if kind == FixtureKind::Vault { "display_name" } else { "name" };
    fields.entry(name).or_insert_with(|| default_name(kind, &source.path).into());
    if source.prose.is_empty() {
        return Ok(());
    }
    let field = match kind {
        FixtureKind::Agent => "system",
        FixtureKind::Environment | FixtureKind::MemoryStore => "description",
        FixtureKind::Deployment => {
            let message = json!({"type": "user.message", "content": [{"type": "text", "text": source.prose}]});
            if let Value::Array(events) = fields.entry("initial_events").or_insert_with(|| json!([])) {
                events.insert(0, message);
            }
            return Ok(());
        }
        _ => return Err(kind.refusal_of_prose()),
    };
    match fields.insert(field.into(), source.prose.as_str().into()) {
        None => Ok(()),
        Some(_) => {
            Err(ApiError::invalid(format_args!("{field} is set here and by the text below the front matter")).at(field))
        }
    }
}

/// As in `ant apply`: `agents/clerk.md`, `agent_clerk.md` and `clerk/agent.md` are all `clerk`.
fn default_name(kind: FixtureKind, path: &Path) -> String {
    match FixtureKind::split_name(path).filter(|(named, _)| *named == kind && FixtureKind::by_folder(path).is_none()) {
        Some((_, rest)) if rest.is_empty() => folder_name(path),
        Some((_, rest)) => rest,
        None => stem(path),
    }
}
