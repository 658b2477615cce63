//! The `carpel` command: Carpel's reference host.

mod abilities;
mod app_tools;
mod arguments;
mod call_rows;
mod commands;
mod dev;
mod failure;
mod host;
mod interrupt;
mod model;
mod output;
mod program;
mod terminal;
mod tool_prompt;

use clap::Parser;

use arguments::Arguments;
use failure::Failure;
use host::Host;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let Arguments { setup, command } = Arguments::parse();
    terminal::show_logs();
    let prints_json = setup.json || command.prints_json();
    let mut host = Host::new(setup);
    let result = tokio::select! {
        result = commands::run(command, &mut host) => result,
        () = interrupt::next() => Err(Failure::new("cancelled", "interrupted")),
    };
    host.close().await;
    // Not by returning, which would wait for a thread that is reading standard input.
    std::process::exit(output::finish(result, prints_json));
}
