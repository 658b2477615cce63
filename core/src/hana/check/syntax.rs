//! Has QuickJS compile a module, which runs none of it.

use rquickjs::loader::{ImportAttributes, Loader, Resolver};
use rquickjs::module::Declared;
use rquickjs::{Context, Ctx, Module, Runtime};

use crate::error::Result;
use crate::sandbox::engine::JS_STACK_BYTES;

const NAME: &str = "checked";

pub(super) struct Mistake {
    pub message: String,
    pub line: u32,
    pub column: u32,
}

/// Compiling resolves a module's imports, so each is given an empty one.
struct EmptyModules;

impl Resolver for EmptyModules {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        _: &str,
        _: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        Ok("empty".to_owned())
    }
}

impl Loader for EmptyModules {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        Module::declare(ctx.clone(), name, "")
    }
}

/// The source's first syntax error. Compiling needs a thread with an engine's stack.
pub(super) fn mistake(source: String, heap_bytes: u64) -> Result<Option<Mistake>> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(JS_STACK_BYTES);
    runtime.set_memory_limit(usize::try_from(heap_bytes).unwrap_or(usize::MAX));
    runtime.set_loader(EmptyModules, EmptyModules);
    Ok(Context::full(&runtime)?.with(|ctx| {
        Module::declare(ctx.clone(), NAME, source).err()?;
        let thrown = ctx.catch().into_exception();
        let stack = thrown.as_ref().and_then(|it| it.stack()).unwrap_or_default();
        let place = stack.lines().next().unwrap_or_default().split(':');
        let mut numbers = place.filter_map(|number| number.parse().ok());
        Some(Mistake {
            message: thrown.and_then(|it| it.message()).unwrap_or("out of memory".to_owned()),
            line: numbers.next().unwrap_or(1),
            column: numbers.next().unwrap_or(1),
        })
    }))
}
