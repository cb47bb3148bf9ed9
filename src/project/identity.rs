//! The id of each resource: the one in its file, else the lock file's, else one derived from its name.

use std::collections::HashMap;

use super::declarations::Declaration;
use super::kind::FixtureKind;
use super::paths::{absolute, stem};
use crate::wire::diagnostic::Diagnostic;
use crate::wire::error::{ApiError, ApiResult};
use crate::wire::id::{Id, Prefix};

#[derive(Debug, Clone, Copy)]
pub struct Identity {
    pub id: Id,
    pub is_given: bool,
    /// A second id that leads to it. A lock file takes no id away, since users keep the derived one too.
    pub alias: Option<Id>,
}

/// One for each declaration. What is no resource has none, and nor has a resource whose id is bad or taken.
pub fn identify(declarations: &[Declaration], diagnostics: &mut Vec<Diagnostic>) -> Vec<Option<Identity>> {
    let mut order: Vec<usize> = (0..declarations.len()).collect();
    order.sort_by_key(|index| !declarations[*index].has_priority);
    let namesakes = Namesakes::of(declarations);
    let mut owners = Owners { declarations, by_id: HashMap::new() };
    let mut identities = vec![None; declarations.len()];
    for &index in &order {
        let declaration = &declarations[index];
        let Some(prefix) = declaration.kind.prefix() else { continue };
        match own_identity(declaration, prefix, &namesakes).and_then(|own| owners.claim(own.id, index).map(|()| own)) {
            Ok(own) => identities[index] = Some(own),
            Err(error) => diagnostics.push(declaration.source.locate(&error)),
        }
    }
    for index in order {
        let (Some(own), Some(locked)) = (&mut identities[index], &declarations[index].locked) else { continue };
        if locked.id == own.id {
            own.is_given = true;
        } else if let Err(error) = owners.claim(locked.id, index) {
            diagnostics.push(Diagnostic::error(&declarations[index].source.path, format_args!("its locked {error}")));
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

/// For each kind and name, whether each file that would derive its id from it has priority.
struct Namesakes(HashMap<(FixtureKind, String), Vec<bool>>);

impl Namesakes {
    fn of(declarations: &[Declaration]) -> Self {
        let mut by_name: HashMap<_, Vec<bool>> = HashMap::new();
        for declaration in declarations.iter().filter(|declaration| declaration.source.value.get("id").is_none()) {
            by_name.entry(Self::key(declaration)).or_default().push(declaration.has_priority);
        }
        Self(by_name)
    }

    fn key(declaration: &Declaration) -> (FixtureKind, String) {
        (declaration.kind, stem(&absolute(&declaration.source.path)))
    }

    /// Users keep these ids, so neither form may change.
    fn name_for_id(&self, declaration: &Declaration) -> String {
        let Declaration { kind, key, root, has_priority, .. } = declaration;
        let (_, name) = Self::key(declaration);
        let all = self.0.get(&(*kind, name.clone())).map_or(&[][..], Vec::as_slice);
        if *has_priority {
            let is_alone = all.iter().filter(|other| **other).count() == 1;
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
