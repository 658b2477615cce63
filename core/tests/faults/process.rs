//! Starts a test again as another process, and measures this one.

use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

const ROLE: &str = "CARPEL_FAULTS_ROLE";

/// What [`again`] was given, in the process that it started.
pub(crate) fn role() -> Option<String> {
    env::var(ROLE).ok()
}

/// The running test, as a child of `wrapper`, which is a command and its arguments.
pub(crate) fn again(wrapper: &[&str], role: &str) -> Command {
    let mut command = Command::new("env");
    command.args(wrapper).arg(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]);
    command.args(["--nocapture", "--quiet"]).env(ROLE, role);
    command
}

/// Runs the work in a process of its own, where no other test's threads or memory count.
pub(crate) fn alone(wrapper: &[&str], work: impl Future<Output = ()>) {
    const ENDED: &str = "the work has ended";
    if role().is_some() {
        block_on(work);
        return println!("{ENDED}");
    }
    let output = again(wrapper, "alone").output().unwrap();
    let [said, complaints] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let figures = said.lines().filter(|line| line.starts_with("  "));
    figures.for_each(|line| println!("{line}"));
    let status = output.status;
    assert!(status.success() && said.contains(ENDED), "{status}\n{complaints}");
}

pub(crate) fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().build().unwrap().block_on(work)
}

/// A number from `/proc/self/status`. Sizes are in KiB.
pub(crate) fn status(name: &str) -> u64 {
    let all = fs::read_to_string("/proc/self/status").unwrap();
    let line = all.lines().find_map(|line| line.strip_prefix(name));
    let number = line.unwrap().split_whitespace().nth(1);
    number.unwrap().parse().unwrap()
}

pub(crate) fn open_files() -> u64 {
    fs::read_dir("/proc/self/fd").unwrap().count() as u64
}

pub(crate) fn plugin_threads() -> usize {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = threads.filter_map(|it| fs::read_to_string(it.path().join("comm")).ok());
    names.filter(|name| name.trim() == "carpel-plugin").count()
}

/// Of all threads, in the kernel too. Unlike the wall clock, it leaves out other programs' load.
pub(crate) fn processor_time() -> Duration {
    let all = fs::read_to_string("/proc/self/stat").unwrap();
    let fields = all.rsplit_once(") ").unwrap().1.split(' ');
    let ticks = fields.skip(11).take(2).map(|it| it.parse::<u64>().unwrap());
    Duration::from_millis(ticks.sum::<u64>() * 10)
}
