//! The id of each resource: the one in its file, else the lock file's, else one derived from its name.

use std::collections::HashMap;

use super::declarations::Declaration;
use super::file_error::FileError;
use super::kind::FixtureKind;
use super::paths::{absolute, stem};
use super::problems::{Problems, Standing};
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};

#[derive(Debug, Clone, Copy)]
pub struct Identity {
    pub id: Id,
    pub is_given: bool,
    /// A second id that leads to it. Users have kept the derived one since before lock files were read.
    pub alias: Option<Id>,
}

/// One for each declaration. What is no resource has none, and nor has a resource whose id is bad or taken.
pub fn identify(declarations: &[Declaration], problems: &mut Problems) -> Vec<Option<Identity>> {
    let mut order: Vec<usize> = (0..declarations.len()).collect();
    order.sort_by_key(|index| declarations[*index].standing);
    let namesakes = Namesakes::of(declarations);
    let mut owners = Owners { declarations, by_id: HashMap::new() };
    let mut identities = vec![None; declarations.len()];
    for &index in &order {
        let declaration = &declarations[index];
        let Some(prefix) = declaration.kind.prefix() else { continue };
        match own_identity(declaration, prefix, &namesakes).and_then(|own| owners.claim(own.id, index).map(|()| own)) {
            Ok(own) => identities[index] = Some(own),
            Err(error) => problems.add(declaration.source.locate(&error), declaration.standing),
        }
    }
    for index in order {
        let (Some(own), Some(locked)) = (&mut identities[index], &declarations[index].locked) else { continue };
        if locked.id == own.id {
            own.is_given = true;
        } else if let Err(error) = owners.claim(locked.id, index) {
            problems.flaws.push(FileError::new(&declarations[index].source.path, format_args!("its locked {error}")));
        } else if own.is_given {
            own.alias = Some(locked.id);
        } else {
            *own = Identity { id: locked.id, is_given: true, alias: Some(own.id) };
        }
    }
    identities
}

fn own_identity(declaration: &Declaration, prefix: Prefix, namesakes: &Namesakes) -> ApiResult<Identity> {
    let Some(given) = declaration.source.value.get("id") else {
        let id = Id::derived(prefix, namesakes.name_for_id(declaration).as_bytes());
        return Ok(Identity { id, is_given: false, alias: None });
    };
    let id = given.as_str().and_then(|text| Id::parse(prefix, text)).ok_or_else(|| {
        ApiError::field("id", format_args!("expected {prefix}_01 and 22 letters or digits other than 0, I, O and l"))
    })?;
    Ok(Identity { id, is_given: true, alias: None })
}

struct Owners<'a> {
    declarations: &'a [Declaration],
    by_id: HashMap<Id, usize>,
}

impl Owners<'_> {
    fn claim(&mut self, id: Id, index: usize) -> ApiResult<()> {
        let owner = *self.by_id.entry(id).or_insert(index);
        if owner == index {
            return Ok(());
        }
        let other = self.declarations[owner].source.path.display();
        Err(ApiError::field("id", format_args!("{id} is taken by {other}; rename one file, or give it an id")))
    }
}

/// For each kind and name, the standings of the files that would derive their id from it.
struct Namesakes(HashMap<(FixtureKind, String), Vec<Standing>>);

impl Namesakes {
    fn of(declarations: &[Declaration]) -> Self {
        let mut by_name: HashMap<_, Vec<Standing>> = HashMap::new();
        for declaration in declarations.iter().filter(|declaration| declaration.source.value.get("id").is_none()) {
            by_name.entry(Self::key(declaration)).or_default().push(declaration.standing);
        }
        Self(by_name)
    }

    fn key(declaration: &Declaration) -> (FixtureKind, String) {
        (declaration.kind, stem(&absolute(&declaration.source.path)))
    }

    /// Users keep these ids, so neither form may change.
    fn name_for_id(&self, declaration: &Declaration) -> String {
        let Declaration { kind, key, root, standing, .. } = declaration;
        let (_, name) = Self::key(declaration);
        let all = self.0.get(&(*kind, name.clone())).map_or(&[][..], Vec::as_slice);
        if *standing == Standing::Format1 {
            let is_alone = all.iter().filter(|other| **other == Standing::Format1).count() == 1;
            return if is_alone { name } else { format!("./{key}") };
        }
        // A name such as `a/environment.yaml` will soon have a namesake, and its id should not change then.
        let is_common = name == kind.name() && key.contains('/');
        match root {
            _ if all.len() == 1 && !is_common => name,
            0 => format!("./{key}"),
            _ => format!("{root}/{key}"),
        }
    }
}
