//! Counts what the process has allocated, so that no kind of state can be left out of the memory limit.

#![allow(unsafe_code, reason = "an allocator has no safe interface")]

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering};

/// A thread reports its count once it is this far off. At every allocation, threads would contend for the total.
const UNREPORTED_BYTES: usize = 4096;

static TOTAL: AtomicIsize = AtomicIsize::new(0);

thread_local! {
    static OWN: Cell<isize> = const { Cell::new(0) };
    static REPORTED: Cell<isize> = const { Cell::new(0) };
}

/// In bytes. It stays 0 unless the program's allocator is a [`CountingAllocator`].
pub fn allocated() -> isize {
    TOTAL.load(Ordering::Relaxed) + OWN.get() - REPORTED.get()
}

/// Less what it has freed.
pub fn allocated_by_this_thread() -> isize {
    OWN.get()
}

/// Call it before a thread ends.
pub fn report() {
    TOTAL.fetch_add(OWN.get() - REPORTED.replace(OWN.get()), Ordering::Relaxed);
}

fn count(bytes: isize) {
    OWN.set(OWN.get() + bytes);
    if OWN.get().abs_diff(REPORTED.get()) >= UNREPORTED_BYTES {
        report();
    }
}

pub struct CountingAllocator<A>(pub A);

// SAFETY: each call goes to the inner allocator as it is, and counting neither allocates nor unwinds.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { self.0.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { self.0.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { self.0.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size.cast_signed() - layout.size().cast_signed());
        unsafe { self.0.realloc(pointer, layout, new_size) }
    }
}
