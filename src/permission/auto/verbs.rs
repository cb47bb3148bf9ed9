//! What a verb in the name of a tool or a subcommand says about its impact.

const READS: &str = "get list ls describe show view read search find query fetch lookup count status info inspect logs log \
    diff history check validate verify explain help version top stats ps images port events cat head tail whoami \
    compare preview plan lint template outdated why audit tree wait watch completion browse retrieve exists scan \
    summarize calculate checks output providers graph v freeze values manifest notes api-resources api-versions \
    cluster-info can-i current-context";
const CHANGES: &str = "create add update set put post patch edit write send apply deploy install upgrade start stop restart \
    run exec execute invoke merge push publish upload import attach detach enable disable cancel close rename move mv cp \
    copy sync scale rollback rollout restore reset login logout init build up down kill replace approve transfer pay \
    refund charge ssh modify assign archive comment rotate mark save submit insert link fix tag commit pull load";
const DESTROYS: &str = "delete del remove rm rmi rb destroy drop purge prune wipe erase truncate terminate uninstall \
    unpublish deregister revoke drain unset flush flushall flushdb";
/// Reading these hands out a secret.
const SECRET_NOUNS: &str = "secret secrets password passwords credential credentials token tokens keys decryption";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    Reads,
    Changes,
    Destroys,
}

/// Whether `word` is in a table of words that are set apart by spaces.
pub fn has_word(table: &str, word: &str) -> bool {
    table.split_ascii_whitespace().any(|entry| entry == word)
}

pub fn impact(word: &str) -> Option<Impact> {
    let tables = [(DESTROYS, Impact::Destroys), (CHANGES, Impact::Changes), (READS, Impact::Reads)];
    tables.into_iter().find(|(table, _)| has_word(table, word)).map(|(_, impact)| impact)
}

/// The impact of a name in several words, such as `delete-stack` or `getOrCreateUser`. The first verb
/// decides, since later ones are often nouns, unless a conjunction brings in another.
pub fn impact_of_name(name: &str) -> Option<Impact> {
    let words = words(name);
    let clauses = words.split(|word| has_word("and or then", word));
    let impacts = clauses.map(|clause| clause.iter().find_map(|word| impact(word)));
    let leading = impact(name).or_else(|| impacts.flatten().max())?;
    let hides_deletion = words.iter().any(|word| impact(word) == Some(Impact::Destroys));
    Some(if hides_deletion { leading.max(Impact::Changes) } else { leading })
}

pub fn names_a_secret(name: &str) -> bool {
    words(name).iter().any(|word| has_word(SECRET_NOUNS, word))
}

fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lowercase = false;
    for character in name.chars().take(400) {
        if after_lowercase && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = character.is_lowercase();
        match character {
            // In `ps:restart`, the first word is the group.
            ':' => spaced.push_str(" then "),
            _ => spaced.push(character.to_ascii_lowercase()),
        }
    }
    spaced.split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
}
