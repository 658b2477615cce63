//! Runs a program that the user has named to stand in for a part of an app.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use carpel::HostResult;
use tokio::sync::mpsc;

const LOOK_FOR_EXIT: Duration = Duration::from_millis(10);
const PIECE_BYTES: usize = 8192;

enum Printed {
    Output(Vec<u8>),
    Remark(String),
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// `on_output` gets standard output as it comes, and gives whether more is wanted. `on_remark` gets
/// each line of standard error, whose last is the reason if the program fails.
pub(crate) async fn run(
    mut command: Command,
    input: String,
    mut on_output: impl FnMut(&[u8]) -> bool,
    on_remark: impl Fn(&str),
) -> HostResult<()> {
    let name = command.get_program().display().to_string();
    command.stdin(Stdio::piped());
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = KillOnDrop(child.map_err(|cause| format!("{name}: {cause}"))?);
    if let Some(mut stdin) = child.0.stdin.take() {
        thread::spawn(move || stdin.write_all(input.as_bytes()));
    }
    let (mut printed, mut last_remark) = (listen(&mut child.0), None);
    while let Some(piece) = printed.recv().await {
        match piece {
            Printed::Output(bytes) => {
                if !on_output(&bytes) {
                    return Err(format!("{name} printed too much").into());
                }
            }
            Printed::Remark(line) => on_remark(last_remark.insert(line)),
        }
    }
    loop {
        match child.0.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => {
                return Err(last_remark.unwrap_or(format!("{name}: {status}")).into());
            }
            None => tokio::time::sleep(LOOK_FOR_EXIT).await,
        }
    }
}

fn listen(child: &mut Child) -> mpsc::Receiver<Printed> {
    let (sender, printed) = mpsc::channel(1);
    if let Some(stderr) = child.stderr.take() {
        let sender = sender.clone();
        thread::spawn(move || {
            let lines = BufReader::new(stderr).split(b'\n').map_while(Result::ok);
            lines
                .map(|line| String::from_utf8_lossy(&line).trim().to_owned())
                .filter(|line| !line.is_empty())
                .try_for_each(|line| sender.blocking_send(Printed::Remark(line)))
        });
    }
    if let Some(mut stdout) = child.stdout.take() {
        thread::spawn(move || {
            let mut piece = [0; PIECE_BYTES];
            while let Ok(length @ 1..) = stdout.read(&mut piece) {
                let output = Printed::Output(piece[..length].to_vec());
                if sender.blocking_send(output).is_err() {
                    break;
                }
            }
        });
    }
    printed
}
