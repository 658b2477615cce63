//! Gives QuickJS the modules that it imports.

use std::rc::Rc;

use rquickjs::context::EvalOptions;
use rquickjs::loader::{self, ImportAttributes};
use rquickjs::module::Declared;
use rquickjs::{Context, Ctx, Function, Module, Object, Persistent};

use super::{ModuleNatives, built_in, crypto, disk, natives, outside, resolve, web, zlib};
use crate::error::{Code, Result};
use crate::hana::require_fits_heap;
use crate::limits::Limits;
use crate::registry::PackageFiles;
use crate::services::files::PACKAGE_ROOT;

const COMMON_JS_AS_MODULE: &str = "import { createRequire } from 'node:module';
    export default createRequire(import.meta.filename)(import.meta.filename);";
const JSON_AS_MODULE: &str = "export default JSON.parse(import.meta.text);";

#[derive(Clone)]
struct Importer(Rc<ModuleNatives>);

/// Lets an engine import modules, and gives its driver the methods of js/modules/plugin.js.
pub(super) fn install(
    context: &Context,
    natives: &Rc<ModuleNatives>,
    driver: Persistent<Object<'static>>,
) -> Result<()> {
    let loader = Importer(Rc::clone(natives));
    context.runtime().set_loader(loader.clone(), loader);
    Ok(context.with(|ctx| {
        let driver = driver.restore(&ctx)?;
        let host: Object<'_> = driver.get("host")?;
        natives::add(&host, natives)?;
        for add in [crypto::add, disk::add, outside::add, web::add, zlib::add] {
            add(&host, natives)?;
        }
        for path in ["modules/host.js", "modules/globals.js", "modules/plugin.js"] {
            let install: Function<'_> = import_now(&ctx, path)?.get("default")?;
            install.call::<_, ()>((host.clone(), driver.clone()))?;
        }
        rquickjs::Result::Ok(())
    })?)
}

/// The exports of a built-in module, by its path under js/. None of them awaits as it loads.
pub(super) fn import_now<'js>(ctx: &Ctx<'js>, path: &str) -> rquickjs::Result<Object<'js>> {
    let specifier = serde_json::Value::from(format!("./{path}"));
    let source = format!("export * as all from {specifier};");
    let name = format!("{}import", built_in::ROOT);
    let (module, evaluated) = Module::declare(ctx.clone(), name, source)?.eval()?;
    evaluated.result::<()>().transpose()?;
    module.get("all")
}

/// The function that a CommonJS file of the package is the body of.
pub(super) fn compile_common_js<'js>(
    ctx: &Ctx<'js>,
    natives: &Rc<ModuleNatives>,
    path: &str,
) -> rquickjs::Result<Function<'js>> {
    let (loader, access) = (Importer(Rc::clone(natives)), natives.access());
    let mut text = loader.attempt(ctx, script(&access.files, access.limits(), path))?;
    if text.starts_with("#!") {
        text.replace_range(..2, "//");
    }
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(format!("{PACKAGE_ROOT}{path}"));
    let (head, tail) = ("(function (exports, require, module, __filename, __dirname) {", "\n})");
    text.reserve_exact(head.len() + tail.len() + 1);
    text.insert_str(0, head);
    ctx.eval_with_options(text + tail, options)
}

/// A file's code as QuickJS takes it, which is as a C string.
pub(crate) fn script(files: &PackageFiles, limits: &Limits, path: &str) -> Result<String> {
    require_fits_heap(limits, files.index.size_of(path).unwrap_or(0), path)?;
    let text = files.text(path, limits.heap_bytes)?;
    let nuls = text.matches('\0').count();
    if nuls == 0 {
        return Ok(text);
    }
    require_fits_heap(limits, (text.len() + nuls) as u64, path)?;
    // Outside a string or a comment, a NUL is an error either way.
    Ok(text.replace('\0', "\\0"))
}

impl Importer {
    /// A broken file costs only its own contribution, but a changed one stops the plugin.
    fn attempt<T>(&self, ctx: &Ctx<'_>, result: Result<T>) -> rquickjs::Result<T> {
        result.map_err(|failure| {
            if matches!(failure.code, Code::IntegrityFailed | Code::Storage) {
                self.0.watchdog.condemn(failure.clone());
            }
            self.0.throw(ctx, &failure)
        })
    }

    /// A module's code, and the text of one that is JSON.
    fn source(&self, path: &str) -> Result<(String, Option<String>)> {
        if path.ends_with(".cjs") {
            return Ok((COMMON_JS_AS_MODULE.to_owned(), None));
        }
        let (files, limits) = (&self.0.access().files, self.0.access().limits());
        let size = files.index.size_of(path).unwrap_or(0);
        require_fits_heap(limits, size, path)?;
        require_fits_heap(
            limits,
            self.0.compiling.get() + size,
            &format!("{path} with its importers"),
        )?;
        Ok(match path.ends_with(".json") {
            true => (JSON_AS_MODULE.to_owned(), Some(files.text(path, limits.heap_bytes)?)),
            false => (script(files, limits, path)?, None),
        })
    }
}

impl loader::Resolver for Importer {
    fn resolve<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        importer: &str,
        specifier: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<String> {
        let access = self.0.access();
        self.attempt(ctx, resolve::resolve(&access.files, access.limits(), importer, specifier))
    }
}

impl loader::Loader for Importer {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> rquickjs::Result<Module<'js, Declared>> {
        if let Some(source) = built_in::source(name) {
            return Module::declare(ctx.clone(), name, source.as_ref());
        }
        let path = name.strip_prefix(PACKAGE_ROOT);
        let path = path.ok_or_else(|| rquickjs::Error::new_loading(name))?;
        let (source, json) = self.attempt(ctx, self.source(path))?;
        let before = self.0.compiling.replace(self.0.compiling.get() + source.len() as u64);
        let module = Module::declare(ctx.clone(), name, source);
        self.0.compiling.set(before);
        let module = module?;
        let meta = module.meta()?;
        if let Some(json) = json {
            meta.set("text", json)?;
        }
        meta.set("url", resolve::url_of(path).map(String::from))?;
        meta.set("filename", name)?;
        meta.set("dirname", name.rsplit_once('/').map(|(folder, _)| folder))?;
        Ok(module)
    }
}
