//! The JavaScript that runs before a plugin's own. It is compiled once in a process.

use std::sync::LazyLock;

use rquickjs::module::WriteOptions;
use rquickjs::{Context, Ctx, Function, Module, Object, Runtime};

use crate::error::Result;

/// Each module's default export is called with the natives and the driver, and adds globals to
/// the engine and methods to the driver. Frames from these files are left out of stacks.
pub(super) struct Prelude(LazyLock<Result<Vec<Vec<u8>>>>);

pub(super) static FOR_ALL: Prelude = Prelude(LazyLock::new(|| {
    compile(&[
        ("carpel:calls", include_str!("js/calls.js")),
        ("carpel:console", include_str!("js/console.js")),
        ("carpel:timers", include_str!("js/timers.js")),
        ("carpel:text", include_str!("js/text.js")),
    ])
}));

pub(super) static FOR_SCRIPTS: Prelude = Prelude(LazyLock::new(|| {
    compile(&[
        ("carpel:services", include_str!("js/services.js")),
        ("carpel:memory", include_str!("js/memory.js")),
        ("carpel:carpel", include_str!("js/carpel.js")),
        ("carpel:script", include_str!("js/script.js")),
    ])
}));

/// Compiles in an engine of its own, so that no plugin's limits can make that fail for all.
fn compile(modules: &[(&str, &str)]) -> Result<Vec<Vec<u8>>> {
    let options = || WriteOptions { strip_source: true, ..WriteOptions::default() };
    Context::full(&Runtime::new()?)?.with(|ctx| {
        let compile = |(name, source): &(&str, &str)| {
            Ok(Module::declare(ctx.clone(), *name, *source)?.write(options())?)
        };
        modules.iter().map(compile).collect()
    })
}

impl Prelude {
    #[allow(unsafe_code)]
    pub(super) fn run<'js>(
        &self,
        ctx: &Ctx<'js>,
        host: &Object<'js>,
        driver: &Object<'js>,
    ) -> Result<()> {
        for bytecode in self.0.as_ref().map_err(Clone::clone)? {
            // SAFETY: this process compiled it.
            let (module, _) = unsafe { Module::load(ctx.clone(), bytecode) }?.eval()?;
            let install: Function<'_> = module.get("default")?;
            install.call::<_, ()>((host.clone(), driver.clone()))?;
        }
        Ok(())
    }
}
