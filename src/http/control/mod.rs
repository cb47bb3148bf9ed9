//! The control API, with which a test arranges the mock, steers it, and learns what its client did.

mod arrange;
mod cases;
mod effects;
mod observe;
mod steer;
mod stubs;

use super::operation::Operation;

pub fn operations() -> impl Iterator<Item = Operation> {
    let by_purpose = [
        arrange::operations(),
        stubs::operations(),
        steer::operations(),
        observe::operations(),
        effects::operations(),
        cases::operations(),
    ];
    by_purpose.into_iter().flatten()
}
