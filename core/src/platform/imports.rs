//! Finds and reads the modules that an engine imports.

use carpel_engine::{Bytes, Message, Put};

use super::package_tree::PackageTree;
use super::resolve::{self, ImportKind};
use super::{Handlers, built_in};
use crate::error::{Code, Result, error};
use crate::limits::Limits;
use crate::package::require_javascript;
use crate::platform::require_fits_heap;
use crate::registry::PackageFiles;
use crate::sandbox::bytecode::Seal;
use crate::sandbox::host::EngineHost;
use crate::sandbox::requests::{Name, handlers};
use crate::services::Access;
use crate::services::files::PACKAGE_ROOT;

/// Starts the name under which a file's bytecode as CommonJS is stored. Its path follows.
const AS_COMMON_JS: &str = "require:";
/// A file that is imported with attributes and without is run twice, with one `import.meta`.
const JSON_AS_MODULE: &str = "const meta = import.meta;
    if ('text' in meta) { meta.value = JSON.parse(meta.text); delete meta.text; }
    export default meta.value;";

/// What the interpreter asks for by itself.
pub(super) const HANDLERS: Handlers = handlers! {
    "resolveModule" => |host, importer: Name<'_>, specifier: &str| {
        verified(host, imported(host, importer.0, specifier))?
    },
    "readModule" => |host, name: Name<'_>, compiling: u64| {
        verified(host, module(host, name.0, compiling))?
    },
    "readCommonJs" => |host, path: Name<'_>| verified(host, common_js(host, path.0))?,
};

/// What js/common/common-js.js asks for.
pub(super) const FUNCTIONS: Handlers = handlers! {
    "resolveRequire" => |host, importer: Name<'_>, specifier: &str| {
        verified(host, tree(host).resolve(importer.0, specifier, ImportKind::Require))?
    },
    "readJsonModule" => |host, path: Name<'_>| {
        let access = host.access();
        verified(host, access.files.text(path.0, access.limits().heap_bytes))?
    },
};

fn tree(host: &EngineHost) -> PackageTree<'_> {
    PackageTree::new(&host.access().files, host.access().limits(), &host.resolutions)
}

/// A module's name, and whether it may be CommonJS. If so, whether its `__esModule` is honoured.
fn imported(host: &EngineHost, importer: &str, specifier: &str) -> Result<Message> {
    let (tree, packages) = (tree(host), &host.access().services.packages);
    let name = tree.resolve(importer, specifier, ImportKind::Import)?;
    // A file that has been compiled as a module is one, and need not be tried as CommonJS again.
    let may_be_common_js = name.starts_with(PACKAGE_ROOT)
        && !packages.has_bytecode(&host.worker.spec.digest, &name)
        && tree.may_be_common_js(&name)?;
    let unwraps_default = may_be_common_js && tree.expects_bundler(importer, specifier, &name);
    Ok(Message::of(&[&name, &may_be_common_js, &unwraps_default]))
}

/// A broken file costs only its own contribution, but a changed one stops the plugin.
fn verified<T>(host: &EngineHost, result: Result<T>) -> Result<T> {
    result.map_err(|failure| match failure.typed_code() {
        Code::IntegrityFailed | Code::Storage => host.watchdog.condemn(failure),
        _ => failure,
    })
}

/// A module's code, and then the names and values of its `import.meta`. `compiling` is the size of
/// its importers' sources, which the engine has in hand.
fn module(host: &EngineHost, name: &str, compiling: u64) -> Result<Message> {
    if built_in::exists(name) {
        let code = host.worker.stored_code(Seal { digest: None, name });
        let source = || built_in::source(name).into_message();
        return Ok(code.map_or_else(source, |code| Bytes(code).into_message()));
    }
    let path = name
        .strip_prefix(PACKAGE_ROOT)
        .ok_or_else(|| error!(LoadFailed, "there is no such module"))?;
    let (files, limits) = (&host.access().files, host.access().limits());
    let size = files.index.size_of(path).unwrap_or(0);
    require_fits_heap(limits, size, path)?;
    require_fits_heap(
        limits,
        compiling.saturating_add(size),
        &format!("{path} with its importers"),
    )?;
    let mut answer = match path.ends_with(".json") {
        true => Message::of(&[&JSON_AS_MODULE, &"text", &files.text(path, limits.heap_bytes)?]),
        false => match stored(host, name, path)? {
            Some(code) => code,
            None => module_source(host.access(), path)?.into_message(),
        },
    };
    let url = resolve::url_of(path).map(String::from);
    let folder = name.rsplit_once('/').map(|(folder, _)| folder);
    Message::of(&[&"url", &url, &"filename", &name, &"dirname", &folder]).put(&mut answer);
    Ok(answer)
}

/// The function that a CommonJS file of the package is the body of: as bytecode, or as source with
/// the file's name.
fn common_js(host: &EngineHost, path: &str) -> Result<Message> {
    let size = host.access().files.index.size_of(path).unwrap_or(0);
    require_fits_heap(host.access().limits(), size, path)?;
    if let Some(code) = stored(host, &format!("{AS_COMMON_JS}{path}"), path)? {
        return Ok(code);
    }
    let source = common_js_source(host.access(), path, "")?;
    Ok(Message::of(&[&source, &format!("{PACKAGE_ROOT}{path}")]))
}

/// A file's bytecode, which is stored under `name`. A changed file stops the plugin all the same.
fn stored(host: &EngineHost, name: &str, path: &str) -> Result<Option<Message>> {
    let (files, digest) = (&host.access().files, Some(&*host.worker.spec.digest));
    let code = files.index.contains(path).then(|| host.worker.stored_code(Seal { digest, name }));
    let Some(code) = code.flatten() else { return Ok(None) };
    files.verify(path)?;
    host.is_from_bytecode.set(true);
    Ok(Some(Bytes(code).into_message()))
}

/// What makes an engine compile the file whose bytecode is stored under `name`, unless it is
/// larger than `most_bytes`.
pub(crate) fn compile_command(access: &Access, name: &str, most_bytes: u64) -> Result<Message> {
    let as_common_js = name.strip_prefix(AS_COMMON_JS);
    let path = as_common_js.or(name.strip_prefix(PACKAGE_ROOT)).unwrap_or(name);
    access.files.index.check_size(path, most_bytes)?;
    Ok(match as_common_js {
        Some(_) => {
            let source = common_js_source(access, path, "\0")?;
            Message::of(&[&"compileScript", &format!("{PACKAGE_ROOT}{path}"), &source])
        }
        None => Message::of(&[&"compileModule", &name, &module_source(access, path)?, &false]),
    })
}

fn module_source(access: &Access, path: &str) -> Result<String> {
    Ok(wrapped(script(&access.files, access.limits(), path)?, "", ""))
}

fn common_js_source(access: &Access, path: &str, end: &str) -> Result<String> {
    let head = "(function (exports, require, module, __filename, __dirname) {";
    Ok(wrapped(script(&access.files, access.limits(), path)?, head, &format!("\n}}){end}")))
}

/// Puts code around a file's own, which keeps its line numbers.
fn wrapped(mut text: String, head: &str, tail: &str) -> String {
    if text.starts_with("#!") {
        text.replace_range(..2, "//");
    }
    let first = if reads_last_match(&text) { "/./.constructor.$1;" } else { "" };
    text.reserve_exact(first.len() + head.len() + tail.len());
    text.insert_str(0, &[first, head].concat());
    text + tail
}

/// Whether code may read `RegExp.$1` or its kin, which js/web/regexp.js must be ready for.
pub(crate) fn reads_last_match(code: &str) -> bool {
    let members =
        [".$", "[", ".input", ".lastMatch", ".lastParen", ".leftContext", ".rightContext"];
    code.split("RegExp").skip(1).any(|rest| members.iter().any(|member| rest.starts_with(member)))
}

/// A file's code as QuickJS takes it, which is as a C string.
pub(crate) fn script(files: &PackageFiles, limits: &Limits, path: &str) -> Result<String> {
    require_fits_heap(limits, files.index.size_of(path).unwrap_or(0), path)?;
    let text = files.text(path, limits.heap_bytes)?;
    require_javascript(path, &text).map_err(|cause| error!(LoadFailed, "{}", cause.reason()))?;
    let nuls = text.matches('\0').count();
    if nuls == 0 {
        return Ok(text);
    }
    require_fits_heap(limits, (text.len() + nuls) as u64, path)?;
    // Outside a string or a comment, a NUL is an error either way.
    Ok(text.replace('\0', "\\0"))
}
