//! The signs of code that was written for a desktop.

use super::tokens::Token::{self, Mark, Text, Word};

const OWN_FILES: &str = "a plugin sees only its package and its data folder";
const FOLDER_VARIABLES: [&str; 6] =
    ["APPDATA", "HANA_HOME", "HOME", "LOCALAPPDATA", "ProgramFiles", "USERPROFILE"];
const DESKTOP_FOLDERS: [&str; 5] = ["/Applications/", "/Users/", "/opt/", "/usr/", "/etc/"];
/// A local URL counts only with a port: without one, it is mostly a base for parsing.
const LOCAL_SERVERS: [&str; 2] = ["://127.0.0.1:", "://localhost:"];
const NATIVE_ENDINGS: [&str; 5] = [".node", ".dll", ".dylib", ".so", ".exe"];
/// A longer string is prose or a page, and no path or address.
const LONGEST_PATH: usize = 200;

pub(super) const NATIVE_CODE: &str = "native code cannot be loaded or run";

pub(super) fn is_native(path: &str) -> bool {
    NATIVE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// Why the code that begins with these tokens cannot work on a phone.
pub(super) fn obstacle(code: &[Token]) -> Option<String> {
    Some(match code {
        [Word("homedir"), Mark(b'('), ..] => {
            format!("homedir() is not the user's home: {OWN_FILES}")
        }
        [Word("env"), Mark(b'.'), Word(name), ..] if FOLDER_VARIABLES.contains(name) => {
            format!("{name} leads to no folder of a desktop: {OWN_FILES}")
        }
        [Word(own @ ("dataDir" | "pluginDir")), Mark(b','), Text(path), ..]
            if path.starts_with("..") =>
        {
            format!("nothing of the host lies above {own}: {OWN_FILES}")
        }
        [Word("dirname"), Mark(b'('), argument @ ..] => {
            let own = named(argument).filter(|it| ["dataDir", "pluginDir"].contains(it))?;
            format!("nothing of the host lies above {own}: {OWN_FILES}")
        }
        [
            Word("readFileSync" | "readFile" | "createReadStream" | "openSync"),
            Mark(b'('),
            argument @ ..,
        ] => {
            named(argument).filter(|name| *name == "sessionPath")?;
            "a session's path is no file; request session:history on the bus".to_owned()
        }
        [Word("new"), Word(name @ ("WebSocket" | "EventSource")), ..] => {
            format!("there is no {name}: a plugin reaches the network only through fetch")
        }
        [Word("WebAssembly"), Mark(b'.'), ..] => "the engine has no WebAssembly".to_owned(),
        [Word("dlopen"), Mark(b'('), ..] => NATIVE_CODE.to_owned(),
        [Word("kind") | Text("kind"), Mark(b':'), Text("local-cli"), ..] => {
            "a local-cli provider starts a program, which a plugin cannot".to_owned()
        }
        [Text(text), ..] if text.len() <= LONGEST_PATH => return in_text(text),
        _ => return None,
    })
}

/// The last name of a first argument such as `this.ctx.dataDir`.
fn named<'a>(argument: &[Token<'a>]) -> Option<&'a str> {
    let is_in_name = |token: &&Token| matches!(token, Word(_) | Mark(b'.' | b'?'));
    match argument.iter().take_while(is_in_name).last()? {
        Word(name) => Some(name),
        _ => None,
    }
}

fn in_text(text: &str) -> Option<String> {
    let is_on_drive = matches!(text.as_bytes(), [b'A'..=b'Z', b':', b'\\' | b'/', ..]);
    let scheme = text.trim_start_matches(|c: char| c.is_ascii_lowercase());
    if !text.contains(' ') && text.split(['/', '\\']).any(|name| name == ".hanako") {
        Some(format!("there is no .hanako folder: {OWN_FILES}"))
    } else if is_on_drive || DESKTOP_FOLDERS.iter().any(|it| text.starts_with(it)) {
        Some(format!("it names a desktop's folder: {OWN_FILES}"))
    } else if LOCAL_SERVERS.iter().any(|it| scheme.starts_with(it)) {
        Some("it expects a server on the same machine, which a phone will not have".to_owned())
    } else {
        None
    }
}
