//! The control API, with which a test arranges the mock, steers it, and learns what its client did.

mod arrange;
mod cases;
mod clock;
mod naming;
mod observe;
mod steer;
mod stubs;
mod wait;

use super::operation::Operation;

pub fn operations() -> impl Iterator<Item = Operation> {
    let by_purpose = [
        arrange::operations(),
        naming::operations(),
        stubs::operations(),
        clock::operations(),
        steer::operations(),
        wait::operations(),
        observe::operations(),
        cases::operations(),
    ];
    by_purpose.into_iter().flatten()
}
