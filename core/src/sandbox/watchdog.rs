//! Decides when an engine must stop. The interrupt handler, the allocator and the host functions
//! all ask here, and none of them relies on what JavaScript throws.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use super::crashes::Mark;
use crate::error::{Error, Result, error};
use crate::services::Budget;

/// Once its budget is over, a turn's host calls fail, and it has this long to unwind by itself.
/// That way a call that was waiting for a server ends alone, and the engine lives on.
const TIME_TO_UNWIND: Duration = Duration::from_millis(100);
/// QuickJS needs memory for the error that no script can catch. Without any it throws `null`.
const BYTES_TO_INTERRUPT: usize = 64 * 1024;

pub(crate) struct Watchdog {
    turn: RefCell<Option<Arc<Budget>>>,
    fault: OnceCell<Error>,
    allowance: Cell<usize>,
    /// Set while JavaScript runs, so that a crash is laid at this plugin's door.
    pub(super) mark: Mark,
}

impl Watchdog {
    pub(super) fn new(mark: Mark) -> Self {
        Self { turn: RefCell::default(), fault: OnceCell::new(), allowance: Cell::new(0), mark }
    }

    /// Runs Carpel's own part of a turn, such as a service, with the mark lifted.
    pub(super) fn outside<T>(&self, service: impl FnOnce() -> T) -> T {
        self.mark.lifted(service)
    }

    pub(super) fn set_turn(&self, budget: Option<Arc<Budget>>) {
        self.mark.set(budget.is_some());
        self.turn.replace(budget);
    }

    /// The running turn's budget, if host calls may still be made under it.
    pub(crate) fn budget(&self) -> Result<Arc<Budget>> {
        if let Some(fault) = self.verdict() {
            return Err(fault.clone());
        }
        let budget = self.turn.borrow().clone();
        let budget = budget.ok_or_else(|| error!(Cancelled, "the plugin is not running"))?;
        budget.remaining()?;
        Ok(budget)
    }

    /// Why the engine must be stopped by force now, if it must.
    pub(super) fn verdict(&self) -> Option<&Error> {
        let turn = self.turn.borrow();
        if let Some(reason) = turn.as_ref().and_then(|turn| turn.over_for(TIME_TO_UNWIND)) {
            self.condemn(reason);
        }
        self.fault()
    }

    /// Whether to interrupt the script now. If so, the engine gets the memory that this takes.
    pub(super) fn interrupts(&self) -> bool {
        let must_stop = self.verdict().is_some();
        if must_stop {
            self.allowance.set(BYTES_TO_INTERRUPT);
        }
        must_stop
    }

    /// Whether a condemned engine may still have this much.
    pub(super) fn allows(&self, bytes: usize) -> bool {
        let left = self.allowance.get().checked_sub(bytes);
        left.inspect(|left| self.allowance.set(*left)).is_some()
    }

    /// Marks the engine to be stopped. The first fault stands.
    pub(crate) fn condemn(&self, fault: Error) {
        self.fault.get_or_init(|| fault);
    }

    /// After a fault the engine's state is unknown, and it is thrown away.
    pub(super) fn fault(&self) -> Option<&Error> {
        self.fault.get()
    }
}
