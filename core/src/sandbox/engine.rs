//! One QuickJS runtime, with Carpel's globals and a plugin's code in it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use rquickjs::function::IntoArgs;
use rquickjs::{Context, Ctx, FromJs, Function, Object, Persistent, Runtime, TypedArray, qjs};

use super::Pool;
use super::bytecode::Script;
use super::heap::Heap;
use super::natives::{self, Natives};
use super::operations::{OperationId, Output};
use super::prelude::{self, Prelude};
use super::timers::TimerId;
use super::watchdog::Watchdog;
use super::worker::{CallId, Worker};
use crate::error::{Error, Result, error};
use crate::limits::largest_script;
use crate::package::{MANIFEST_FILE, Modules, Program};
use crate::services::Budget;
use crate::services::settings::resolve;

pub(crate) const JS_STACK_BYTES: usize = 1 << 20;
/// QuickJS knows nothing of the real stack, and host functions need room below its limit.
pub(crate) const THREAD_STACK_BYTES: usize = 4 * JS_STACK_BYTES;

/// The first collection comes at twice QuickJS's threshold, which a small script's load would pass.
const FIRST_COLLECTION_BYTES: usize = 512 * 1024;

/// Makes an engine ready for a program of modules. The runtime supplies the loader.
pub(crate) trait ModuleLoader: Send + Sync {
    /// Gives the JSON that the driver's `prepare` starts from.
    fn install(
        &self,
        context: &Context,
        natives: &Rc<Natives>,
        driver: Persistent<Object<'static>>,
        modules: &Modules,
    ) -> Result<String>;
}

pub(super) struct Engine {
    /// What Rust calls in JavaScript; js/prelude.d.ts lists it. Dropped before the context.
    driver: Persistent<Object<'static>>,
    natives: Rc<Natives>,
    context: Context,
}

impl Engine {
    /// Loads the plugin's code, as a turn under `budget`.
    pub(super) fn load(
        pool: &Arc<Pool>,
        worker: &Arc<Worker>,
        watchdog: &Rc<Watchdog>,
        budget: &Budget,
    ) -> Result<Self> {
        let access = &worker.spec.access;
        if access.files.index.contains(MANIFEST_FILE) {
            access.files.read(MANIFEST_FILE)?;
        }
        let heap = Heap::new(watchdog.clone(), pool.clone(), access.limits().heap_bytes);
        let natives = Natives::new(Arc::clone(pool), Arc::clone(worker), Rc::clone(watchdog));
        let engine = match &access.manifest.program {
            Program::Script { entry } => Self::with_script(heap, natives, entry, budget)?,
            Program::Modules(modules) => Self::with_modules(heap, natives, modules)?,
        };
        engine.turn(None, |_| {});
        Ok(engine)
    }

    /// The modules load from here on, and each job waits for them.
    fn with_modules(heap: Heap, natives: Rc<Natives>, modules: &Modules) -> Result<Self> {
        let pool = Arc::clone(&natives.pool);
        let loader = pool.module_loader.get().ok_or_else(without_modules)?;
        let engine = Self::new(heap, natives, &[&prelude::FOR_ALL])?;
        let install =
            || loader.install(&engine.context, &engine.natives, engine.driver.clone(), modules);
        let setup = engine.natives.watchdog.outside(install)?;
        engine.drive("prepare", (setup,)).map(|()| engine)
    }

    fn with_script(heap: Heap, natives: Rc<Natives>, entry: &str, budget: &Budget) -> Result<Self> {
        let access = Arc::clone(&natives.worker.spec.access);
        let manifest = &access.manifest;
        // The script is read even if it is compiled, so that a changed file stops the plugin.
        let source = access.files.text(entry, largest_script(access.limits()))?;
        let settings = natives.watchdog.outside(|| resolve::for_script(&access, budget))?;
        let used = heap.meter();
        let engine = Self::new(heap, natives, &[&prelude::FOR_ALL, &prelude::FOR_SCRIPTS])?;
        let commands = manifest.commands.iter().map(|command| &command.handler);
        let tools = manifest.tools.iter().map(|tool| &tool.name).chain(commands);
        let names: Vec<_> = tools.chain(manifest.hooks.iter().map(|hook| &hook.handler)).collect();
        let page_hooks = manifest.page_hooks.values();
        let for_page: Vec<_> = page_hooks.filter_map(|hook| hook["function"].as_str()).collect();
        let setup =
            serde_json::json!({ "settings": settings, "names": names, "forPage": for_page });
        engine.drive::<()>("prepare", (setup.to_string(),))?;
        engine.evaluate(entry, source, &used)?;
        Ok(engine)
    }

    /// None of the plugin's code runs yet, so a death here does not count against it.
    fn new(heap: Heap, natives: Rc<Natives>, preludes: &[&Prelude]) -> Result<Self> {
        Rc::clone(&natives.watchdog).outside(|| Self::with_globals(heap, natives, preludes))
    }

    fn with_globals(heap: Heap, natives: Rc<Natives>, preludes: &[&Prelude]) -> Result<Self> {
        let used = heap.meter();
        let runtime = Runtime::new_with_alloc(heap)?;
        runtime.set_max_stack_size(JS_STACK_BYTES);
        runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
        let context = Context::full(&runtime)?;
        let driver = context.with(|ctx| -> Result<_> {
            let (host, driver) = (natives::object(&ctx, &natives)?, Object::new(ctx.clone())?);
            for prelude in preludes {
                prelude.run(&ctx, &host, &driver)?;
            }
            let track: Function<'_> = driver.get("trackRejection")?;
            ctx.store_userdata(RejectionTracker(track)).ok();
            Ok(Persistent::save(&ctx, driver))
        })?;
        runtime.set_host_promise_rejection_tracker(Some(Box::new(track_rejection)));
        let limit = natives.access().limits().heap_bytes;
        let handler = interrupt_handler(&context, Rc::clone(&natives.watchdog), used, limit);
        runtime.set_interrupt_handler(Some(Box::new(handler)));
        Ok(Self { driver, natives, context })
    }

    fn evaluate(&self, file: &str, source: String, used: &Cell<u64>) -> Result<()> {
        let (worker, access) = (&self.natives.worker, self.natives.access());
        let digest = &worker.spec.digest;
        let thrown = self.enter(|ctx| {
            let saved = access.services.packages.bytecode(digest);
            let restored = saved.and_then(|saved| Script::restore(&ctx, digest, &saved));
            let compile = || {
                let script = Script::compile(&ctx, file, source)?;
                // Saving takes heap too, and must not be what runs the plugin out of it.
                let has_room = used.get() <= access.limits().heap_bytes / 8;
                if let Some(code) = has_room.then(|| script.save(digest)).flatten() {
                    worker.keep_bytecode(code);
                }
                Ok(script)
            };
            let evaluated = restored.map_or_else(compile, Ok).and_then(Script::run);
            evaluated.err().map(|_| Persistent::save(&ctx, ctx.catch()))
        });
        let Some(thrown) = thrown else {
            return self.drive("findExports", ());
        };
        self.natives.note_load_failure();
        Err(self.natives.failure(&self.drive::<String>("describe", (thrown,))?))
    }

    /// Does the work and then every promise job. Gives the calls that settled meanwhile.
    pub(super) fn turn(
        &self,
        owner: Option<CallId>,
        work: impl Fn(&Self),
    ) -> Vec<(CallId, Result<String>)> {
        self.natives.timers.borrow_mut().owner = owner;
        work(self);
        let watchdog = &self.natives.watchdog;
        self.enter(|ctx| {
            while watchdog.fault().is_none()
                && let Err(failed) = ctx.drain_jobs()
            {
                if let Ok(thrown) = failed.into_value(&ctx) {
                    _ = self.drive_in::<()>(&ctx, "reportUncaught", (thrown,));
                }
            }
        });
        if self.natives.has_rejections.take() {
            self.command("reportRejections", ());
        }
        self.natives.settled.take()
    }

    pub(super) fn call(&self, id: CallId, name: &str, argument: &str, wants_result: bool) {
        self.command("call", (id, name, argument, wants_result));
    }

    pub(super) fn mismatches(&self) -> Result<String> {
        self.drive("mismatches", ())
    }

    pub(super) fn next_timer_due(&self) -> Option<Instant> {
        self.natives.timers.borrow().next_due()
    }

    pub(super) fn take_due_timer(&self) -> Option<(TimerId, Option<CallId>)> {
        self.natives.timers.borrow_mut().take_due()
    }

    pub(super) fn fire_timer(&self, timer: TimerId) {
        self.command("fireTimer", (timer,));
    }

    pub(super) fn forget_timer(&self, timer: TimerId) {
        self.natives.timers.borrow_mut().clear(timer);
        self.command("forgetTimer", (timer,));
    }

    pub(super) fn forget_timers_of(&self, call: CallId) {
        let timers = self.natives.timers.borrow().owned_by(call);
        timers.into_iter().for_each(|id| self.forget_timer(id));
    }

    /// Ends an operation, and gives its owner, unless the operation was aborted.
    pub(super) fn take_operation(&self, id: OperationId) -> Option<Option<CallId>> {
        self.natives.operations.borrow_mut().take(id)
    }

    pub(super) fn take_operations_of(&self, call: CallId) -> Vec<OperationId> {
        self.natives.operations.borrow_mut().take_owned_by(call)
    }

    pub(super) fn complete(&self, id: OperationId, result: &Result<Output>) {
        let completed = self.enter(|ctx| {
            let (output, failure) = (result.as_ref().ok(), result.as_ref().err());
            let error = failure.map(|failure| self.natives.exception(&ctx, failure));
            let bytes = output.and_then(|output| output.bytes.as_ref());
            let bytes = bytes.map(|bytes| TypedArray::<u8>::new_copy(ctx.clone(), bytes));
            let json = output.map(|output| output.json.as_str());
            let arguments = (id, error.transpose()?, json, bytes.transpose()?);
            self.drive_in::<()>(&ctx, "completeOperation", arguments)
        });
        if let Err(failure) = completed {
            self.natives.watchdog.condemn(failure);
        }
    }

    /// Calls a driver method that catches what the plugin throws, so a failure breaks the engine.
    fn command(&self, method: &str, arguments: impl for<'js> IntoArgs<'js>) {
        if let Err(failure) = self.drive::<()>(method, arguments) {
            self.natives.watchdog.condemn(failure);
        }
    }

    fn drive<T: for<'js> FromJs<'js>>(
        &self,
        method: &str,
        arguments: impl for<'js> IntoArgs<'js>,
    ) -> Result<T> {
        self.enter(|ctx| self.drive_in(&ctx, method, arguments))
    }

    /// The stack is measured from here. Measured from where the engine was made, which is deeper,
    /// a script would still have room to run after the interrupt handler has taken all of it.
    #[allow(unsafe_code)]
    fn enter<T>(&self, work: impl FnOnce(Ctx<'_>) -> T) -> T {
        self.context.with(|ctx| {
            // SAFETY: the context is alive, and no JavaScript is running on this thread.
            unsafe { qjs::JS_UpdateStackTop(qjs::JS_GetRuntime(ctx.as_raw().as_ptr())) };
            work(ctx)
        })
    }

    fn drive_in<'js, T: FromJs<'js>>(
        &self,
        ctx: &Ctx<'js>,
        method: &str,
        arguments: impl IntoArgs<'js>,
    ) -> Result<T> {
        let driver = self.driver.clone().restore(ctx)?;
        let result = driver.get::<_, Function<'js>>(method)?.call(arguments);
        Ok(result.inspect_err(|_| drop(ctx.catch()))?)
    }
}

struct RejectionTracker<'js>(Function<'js>);

#[allow(unsafe_code)]
// SAFETY: the type's only lifetime is the context's, which is what this trait swaps.
unsafe impl<'js> rquickjs::JsLifetime<'js> for RejectionTracker<'js> {
    type Changed<'to> = RejectionTracker<'to>;
}

fn track_rejection<'js>(
    ctx: Ctx<'js>,
    promise: rquickjs::Value<'js>,
    reason: rquickjs::Value<'js>,
    is_handled: bool,
) {
    let track = ctx.userdata::<RejectionTracker<'js>>().map(|t| t.0.clone());
    if track.is_some_and(|track| track.call::<_, ()>((promise, reason, is_handled)).is_err()) {
        drop(ctx.catch());
    }
}

/// QuickJS calls the handler every few thousand operations; `true` stops the script.
#[allow(unsafe_code)]
fn interrupt_handler(
    context: &Context,
    watchdog: Rc<Watchdog>,
    used: Rc<Cell<u64>>,
    heap_limit: u64,
) -> impl FnMut() -> bool + 'static {
    // SAFETY: the context is alive.
    let runtime = context.with(|ctx| unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) });
    move || {
        let must_stop = watchdog.interrupts();
        let halfway_to_limit = (used.get() / 2).saturating_add(heap_limit / 2);
        // SAFETY: only that runtime calls this handler, on its own thread.
        unsafe {
            if must_stop {
                // The Promise constructor swallows the interrupt. With no stack, none can call it.
                qjs::JS_SetMaxStackSize(runtime, 1);
            } else if qjs::JS_GetGCThreshold(runtime) as u64 > halfway_to_limit {
                // Left alone, the collector lets the heap grow by half, even past the limit.
                qjs::JS_SetGCThreshold(runtime, halfway_to_limit as _);
            }
        }
        must_stop
    }
}

impl From<rquickjs::Error> for Error {
    fn from(cause: rquickjs::Error) -> Self {
        error!(PluginError, "the script broke the engine's state: {cause}")
    }
}

pub(crate) fn without_modules() -> Error {
    error!(UnsupportedFormat, "this app was built without the HanaAgent format")
}
