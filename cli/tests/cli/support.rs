//! A throw-away home, and commands run in it.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const HELLO: &str = "dev.carpel.hello";
pub(crate) const PROBE: &str = "test.probe";
/// One pixel, in Base64.
pub(crate) const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

pub(crate) struct Home(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Home {
    /// With these folders of the repository installed.
    pub(crate) fn with(folders: &[&str]) -> Self {
        let home = Self(TempDir::new().unwrap());
        for folder in folders {
            home.ok(&["install", folder, "--yes"]);
        }
        home
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().to_owned()
    }

    /// Writes a file and the folders above it, and gives its path.
    pub(crate) fn write(&self, name: &str, content: &impl ToString) -> String {
        let file = self.0.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, content.to_string()).unwrap();
        self.path(name)
    }

    /// Writes the tool `run` of a HanaAgent plugin, and gives the plugin's path.
    pub(crate) fn hana_tool(&self, id: &str, script: &str) -> String {
        let script = format!("export const name = 'run', description = 'Runs'; {script}");
        self.write(&format!("{id}/tools/run.js"), &script);
        self.path(id)
    }

    /// Writes a plugin folder whose manifest has these keys too, and gives its path.
    pub(crate) fn plugin(&self, keys: &Value, script: &str) -> String {
        let mut manifest = json!({
            "id": "mine", "name": "Mine", "description": "", "version": "1.0.0",
            "author": "Tests", "icon": "🧪", "entry": "main.js",
        });
        manifest.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
        std::fs::create_dir_all(self.path("source")).unwrap();
        std::fs::write(self.path("source/manifest.json"), manifest.to_string()).unwrap();
        std::fs::write(self.path("source/main.js"), script).unwrap();
        self.path("source")
    }

    /// It runs in the repository's root, with none of the developer's own variables.
    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_carpel"));
        command.args(arguments).current_dir("..").env_clear();
        command.env("CARPEL_HOME", self.path("store")).env("CARPEL_MODEL", "test").env("TZ", "UTC");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    /// What a command that succeeds prints with `--json`.
    pub(crate) fn ok(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], arguments].concat());
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.json()
    }

    /// The code of a command that fails.
    pub(crate) fn fails(&self, arguments: &[&str]) -> Value {
        let ran = self.run(&[&["--json"], arguments].concat());
        assert_eq!((ran.code, &ran.json()["success"]), (1, &json!(false)), "{ran:?}");
        ran.json()["code"].clone()
    }
}

/// One field of each item of a list.
pub(crate) fn each(list: &Value, field: &str) -> Value {
    let items = list.as_array().unwrap().iter();
    items.map(|item| item[field].clone()).collect()
}
