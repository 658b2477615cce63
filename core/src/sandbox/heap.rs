//! An engine's memory, counted against its own limit and the one that all plugins share.
//!
//! QuickJS's own limit reports exhaustion as a catchable error or a bare `null`. Counting here
//! names the fault exactly, and lets an overdue turn be starved where it cannot be interrupted.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::collections::HashSet;
use std::ptr::null_mut;
use std::rc::Rc;
use std::sync::Arc;

use rquickjs::allocator::{Allocator, RustAllocator};

use super::Pool;
use super::watchdog::Watchdog;
use crate::error::error;
use crate::limits;

/// How much is taken from the shared limit at a time, so that threads seldom meet there.
const RESERVATION: u64 = 64 * 1024;

pub(super) struct Heap {
    watchdog: Rc<Watchdog>,
    pool: Arc<Pool>,
    limit: u64,
    used: Rc<Cell<u64>>,
    reserved: u64,
    /// QuickJS can leak after a fault, so what is left is freed with the engine. It asks only for
    /// arenas and large blocks, which keeps this set small.
    blocks: HashSet<*mut u8>,
}

impl Heap {
    pub(super) fn new(watchdog: Rc<Watchdog>, pool: Arc<Pool>, limit: u64) -> Self {
        Self { watchdog, pool, limit, used: Rc::default(), reserved: 0, blocks: HashSet::new() }
    }

    /// The bytes in use, readable after the engine has taken the heap.
    pub(super) fn meter(&self) -> Rc<Cell<u64>> {
        Rc::clone(&self.used)
    }

    fn may_grow(&mut self, bytes: usize) -> bool {
        if self.watchdog.verdict().is_some() {
            return self.watchdog.allows(bytes);
        }
        let wanted = self.used.get().saturating_add(bytes as u64);
        if wanted > self.limit {
            let limit = limits::size(self.limit);
            let fault = error!(OutOfMemory, "ran out of memory at the heap limit of {limit}");
            self.watchdog.condemn(fault);
            return false;
        }
        if wanted > self.reserved {
            let more = (wanted - self.reserved).max(RESERVATION);
            if let Err(fault) = self.pool.reserve_heap(more) {
                self.watchdog.condemn(fault);
                return false;
            }
            self.reserved += more;
        }
        true
    }

    fn track(&mut self, block: *mut u8) -> *mut u8 {
        if !block.is_null() {
            // SAFETY: every caller passes a live block from `RustAllocator`.
            let size = unsafe { RustAllocator::usable_size(block) };
            self.used.set(self.used.get() + size as u64);
            self.blocks.insert(block);
        }
        block
    }

    fn untrack(&mut self, block: *mut u8, size: usize) {
        self.blocks.remove(&block);
        self.used.set(self.used.get() - size as u64);
    }

    fn release_spare(&mut self) {
        let spare = self.reserved.saturating_sub(self.used.get() + RESERVATION);
        if spare > RESERVATION {
            self.reserved -= spare;
            self.pool.release_heap(spare);
        }
    }
}

// SAFETY: every block comes from `RustAllocator` and goes back to it; this type only counts.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        if !self.may_grow(size) {
            return null_mut();
        }
        self.track(RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        if !self.may_grow(count.saturating_mul(size)) {
            return null_mut();
        }
        self.track(RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe {
            self.untrack(block, RustAllocator::usable_size(block));
            RustAllocator.dealloc(block);
        }
        self.release_spare();
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a live block of this allocator.
        let old_size = unsafe { RustAllocator::usable_size(block) };
        if size > old_size && !self.may_grow(size - old_size) {
            return null_mut();
        }
        // SAFETY: as above.
        let moved = unsafe { RustAllocator.realloc(block, size) };
        if !moved.is_null() {
            self.untrack(block, old_size);
        }
        self.track(moved)
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the caller passes a live block of this allocator.
        unsafe { RustAllocator::usable_size(block) }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for block in self.blocks.drain() {
            // SAFETY: rquickjs drops its allocator after `JS_FreeRuntime`, so nothing uses these.
            unsafe { RustAllocator.dealloc(block) };
        }
        self.pool.release_heap(self.reserved);
    }
}
