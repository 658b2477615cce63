//! Loads the one file that an OrangeChat manifest names: a global script, or an ES module.

use std::rc::Rc;
use std::sync::Arc;

use carpel_engine::{Bytes, Message, Reader, Value};

use super::Engine;
use crate::error::Result;
use crate::limits::largest_script;
use crate::platform::imports::reads_last_match;
use crate::sandbox::bytecode::Seal;
use crate::sandbox::host::EngineHost;
use crate::sandbox::prelude::Prelude;
use crate::services::settings::resolve;
use crate::services::{Access, Budget};

// What is learnt from the entry's source is stored with its bytecode, as a last byte of these bits.
const IS_MODULE: u8 = 1;
const MAY_IMPORT: u8 = 2;
const READS_LAST_MATCH: u8 = 4;

impl Engine {
    pub(super) fn with_entry(host: Rc<EngineHost>, entry: &str, budget: &Budget) -> Result<Self> {
        let access = Arc::clone(&host.worker.spec.access);
        access.files.index.check_size(entry, largest_script(access.limits()))?;
        let setup = host.watchdog.outside(|| setup(&access, budget))?;
        let mut engine = Self::new(host, None)?;
        engine.install(Prelude::Entries)?;
        let facts = if entry.ends_with(".mjs") { IS_MODULE } else { engine.load_script(entry)? };
        engine.has_modules = facts & IS_MODULE != 0;
        if engine.has_modules {
            engine.install_modules(&["common/node-globals.js", "script/module.js"])?;
            engine.run(&[&"drive", &"prepare", &setup])?;
            let timeout_ms = access.limits().load_timeout.as_secs_f64() * 1000.0;
            engine.run(&[&"drive", &"importEntry", &entry, &timeout_ms])?;
            return Ok(engine);
        }
        engine.install(Prelude::Scripts)?;
        if facts & MAY_IMPORT != 0 {
            engine.has_modules = true;
            engine.run(&[&"drive", &"connectBuiltIns"])?;
        }
        if facts & READS_LAST_MATCH != 0 {
            engine.install_modules(&["web/regexp.js"])?;
        }
        engine.run(&[&"drive", &"prepare", &setup])?;
        engine.require_nothing_thrown(&engine.run(&[&"runScript"])?)?;
        engine.run(&[&"drive", &"findExports"]).map(|_| engine)
    }

    /// Readies the script to be run, and gives what its source shows. A module fails as a script,
    /// and has an `export` or an `import`.
    fn load_script(&self, file: &str) -> Result<u8> {
        let (worker, access) = (&self.host.worker, self.host.access());
        let seal = Seal { digest: Some(&worker.spec.digest), name: "" };
        match seal.find(&access.services.packages).as_deref() {
            Some([IS_MODULE]) => return Ok(IS_MODULE),
            Some([code @ .., facts]) if self.restore(file, code)? => return Ok(*facts),
            _ => {}
        }
        let source = access.files.text(file, largest_script(access.limits()))?;
        let facts = (MAY_IMPORT * u8::from(source.contains("import(")))
            | (READS_LAST_MATCH * u8::from(reads_last_match(&source)));
        let may_be_module = has_module_word(&source);
        let compiled = self.send(Message::of(&[&"compileScript", &file, &(source + "\0")]))?;
        let (code, facts) = match Reader(&compiled).value() {
            Ok(Value::Bytes(code)) => (code, facts),
            _ if may_be_module && !compiled.is_empty() => (&[][..], IS_MODULE),
            _ => return self.require_nothing_thrown(&compiled).map(|()| facts),
        };
        worker.keep_bytecode(vec![seal.close(&[code, &[facts]].concat())]);
        Ok(facts)
    }

    /// Gives whether the engine has read the bytecode. A changed file stops the plugin all the same.
    fn restore(&self, file: &str, code: &[u8]) -> Result<bool> {
        self.host.watchdog.outside(|| self.host.access().files.verify(file))?;
        self.host.is_from_bytecode.set(true);
        let answer = self.run(&[&"restoreScript", &Bytes(code)])?;
        Ok(Reader(&answer).take() == Ok(true))
    }

    fn require_nothing_thrown(&self, answer: &Message) -> Result<()> {
        if answer.is_empty() {
            return Ok(());
        }
        self.host.note_load_failure();
        Err(self.host.failure(self.text(answer)?))
    }
}

/// What js/entry.js starts from.
fn setup(access: &Access, budget: &Budget) -> Result<String> {
    let (manifest, settings) = (&access.manifest, resolve::for_script(access, budget)?);
    let commands = manifest.commands.iter().map(|command| &command.handler);
    let tools = manifest.tools.iter().map(|tool| &tool.name).chain(commands);
    let hooks = manifest.hooks.iter().map(|hook| &hook.handler);
    let queries = manifest.page.iter().flat_map(|page| page.query_functions());
    let names: Vec<_> = tools.chain(hooks).chain(queries).collect();
    let page_hooks = manifest.page_hooks.values();
    let for_page: Vec<_> = page_hooks.filter_map(|hook| hook["function"].as_str()).collect();
    Ok(json!({ "settings": settings, "names": names, "forPage": for_page }).to_string())
}

fn has_module_word(code: &str) -> bool {
    let mut words = code.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
    words.any(|word| word == "export" || word == "import")
}
