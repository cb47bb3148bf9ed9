//! Keys that are well formed and can have no effect. Earlier releases took them, so they get a warning and no refusal.

use super::grade::{Grade, GradeResult};
use super::step::Step;

const OWN_FIELDS_OF_AN_ERROR: [&str; 3] = ["type", "message", "retry_status"];

/// Each is the key's path, and why it is ignored.
pub fn ignored_keys(steps: &[Step], grades: &[Grade]) -> Vec<String> {
    let mut found = Vec::new();
    find_in_steps("steps", steps, &mut found);
    for (index, grade) in grades.iter().enumerate() {
        find_in_steps(&format!("grades.{index}.steps"), grade.steps.as_deref().unwrap_or_default(), &mut found);
    }
    let last = grades.iter().position(|grade| grade.result != GradeResult::NeedsRevision);
    if let Some(next) = last.map(|last| last + 1).filter(|next| *next < grades.len()) {
        found.push(format!("grades.{next} is never given: the grade before it ends the outcome"));
    }
    found
}

fn find_in_steps(path: &str, steps: &[Step], found: &mut Vec<String>) {
    for (index, step) in steps.iter().enumerate() {
        find_in_step(&format!("{path}.{index}"), step, found);
        if step.ends_the_turn() && index + 1 < steps.len() {
            found.push(format!("{path}.{} is never played: the step before it ends the turn", index + 1));
            return;
        }
    }
}

fn find_in_step(path: &str, step: &Step, found: &mut Vec<String>) {
    for (index, call) in step.calls.iter().enumerate() {
        if call.pin().is_some_and(|verdict| verdict.hides_its_reason_code()) {
            found.push(format!("{path}.calls.{index}.auto.reason_code is never shown: an allowed call has none"));
        }
    }
    let fields = step.error.iter().flat_map(|error| error.fields.keys());
    for field in fields.filter(|field| OWN_FIELDS_OF_AN_ERROR.contains(&field.as_str())) {
        found.push(format!("{path}.error.fields.{field} is overwritten by the error's own"));
    }
    find_in_steps(&format!("{path}.on_denied"), step.on_denied.as_deref().unwrap_or_default(), found);
    for (nested, steps, _) in step.nested_steps() {
        find_in_steps(&format!("{path}.{nested}"), steps, found);
    }
}
