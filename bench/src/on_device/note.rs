//! A note made through `carpel chat`, with no option but the server's address.

use std::process::Command;

use tempfile::TempDir;

use crate::{Result, Targets};

const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins/notes");

pub(super) fn run(server: &str, targets: &mut Targets) -> Result<()> {
    let (home, program) = (TempDir::new()?, std::env::current_exe()?.with_file_name("carpel"));
    let carpel = |arguments: &[&str]| {
        let mut command = Command::new(&program);
        command.env("CARPEL_HOME", home.path()).args(arguments).output()
    };
    let install = carpel(&["install", "--yes", NOTES])?;
    if !install.status.success() {
        return Err(String::from_utf8_lossy(&install.stderr).into());
    }
    let url = format!("{server}/v1");
    let chat = carpel(&["--model-url", &url, "chat", "Make a note to buy clementines"])?;
    let notes = carpel(&["call", "dev.carpel.notes", "notes_list"])?;
    for text in [&chat.stderr, &chat.stdout, &notes.stderr, &notes.stdout] {
        eprint!("{}", String::from_utf8_lossy(text));
    }
    let notes = String::from_utf8_lossy(&notes.stdout).to_lowercase();
    let is_met = chat.status.success() && notes.contains("clementines");
    targets.expect(is_met, "carpel chat stores a note with clementines");
    Ok(())
}
