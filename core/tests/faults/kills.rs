//! A process that writes, installs, upgrades and delivers hooks is killed at random moments.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use carpel::{Carpel, Options};

use crate::plan::{random, sized};
use crate::process::{again, block_on, role};
use crate::work::{self, Kind, Ledger};

const SIGKILL: i32 = 9;
const WRITES_A_LIFE: u64 = 100_000;

/// Kills that come this often can hit one plugin's JavaScript twice in a row, as crashes would.
async fn try_again(carpel: &Carpel) {
    for info in carpel.plugins().await.unwrap().into_iter().filter(|info| info.is_set_aside) {
        carpel.plugin(info.package.id).set_enabled(true).await.unwrap();
    }
}

/// Makes two kinds of write side by side, and prints each that has returned.
async fn victim(folder: &str, life: u64, kinds: [usize; 2]) {
    println!("opening");
    let carpel = Carpel::open(folder, Options::default()).await.unwrap();
    try_again(&carpel).await;
    let keep_writing = async |kind: usize| {
        for number in life * WRITES_A_LIFE..(life + 1) * WRITES_A_LIFE {
            work::write(&carpel, Kind::ALL[kind], number).await.unwrap();
            println!("wrote {kind} {number}");
            if Kind::ALL[kind] == Kind::Event && number % 3 == 0 {
                carpel.deliver_events().await.unwrap();
            }
        }
    };
    tokio::join!(keep_writing(kinds[0]), keep_writing(kinds[1]));
}

/// The kill comes after a few writes of the first kind, and a random part of the time that the last
/// one took. So it reaches every step of that write, however fast the machine is.
fn live_and_die(folder: &Path, life: u64, ledger: &mut Ledger) {
    let (mut random, count) = (random(life), Kind::ALL.len());
    let kind = life as usize % count;
    let other = (kind + random.usize(1..count)) % count;
    let role = format!("{life} {kind} {other} {}", folder.display());
    let mut child = again(&[], &role).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();

    // With none to wait for, the kill comes as the store is opened and recovered.
    let mut writes_left = if random.u8(..10) == 0 { 0 } else { random.i32(1..=4) };
    let mut last = Instant::now();
    for line in lines.map(Result::unwrap) {
        let words = Vec::from_iter(line.split(' '));
        let step = match words[..] {
            ["opening"] => Duration::from_millis(20),
            ["wrote", written, number] => {
                let written: usize = written.parse().unwrap();
                ledger.note(Kind::ALL[written], number.parse().unwrap());
                if written != kind {
                    continue;
                }
                last.elapsed()
            }
            _ => continue,
        };
        last = Instant::now();
        if writes_left == 0 {
            std::thread::sleep(step.mul_f64(random.f64()));
            child.kill().unwrap();
        }
        writes_left -= 1;
    }
    assert_eq!(child.wait().unwrap().signal(), Some(SIGKILL), "life {life}");
}

#[tokio::test]
async fn no_kill_loses_a_write_leaves_half_a_plugin_or_repeats_a_hook() {
    if let Some(role) = role() {
        let words = Vec::from_iter(role.splitn(4, ' '));
        let kinds = [words[1], words[2]].map(|kind| kind.parse().unwrap());
        return victim(words[3], words[0].parse().unwrap(), kinds).await;
    }
    let (store, mut ledger) = (tempfile::tempdir().unwrap(), Ledger::default());
    let (folder, kills, mut random) = (store.path(), sized(18, 1000), random(0));
    let carpel = work::open(folder).await.unwrap();
    work::prepare(&carpel).await;
    carpel.close().await.unwrap();

    for life in 1..=kills {
        live_and_die(folder, life, &mut ledger);
        // Otherwise the next victim is the one that recovers the store.
        if random.bool() || life == kills {
            let carpel = work::open(folder).await.unwrap();
            try_again(&carpel).await;
            ledger.settle(&carpel, folder).await;
            carpel.close().await.unwrap();
            work::check_database(folder);
        }
    }
    assert!(ledger.interrupted as u64 <= kills);
    let unfinished = fs::read_dir(folder.join("staging")).unwrap().count();
    println!(
        "  {kills} kills; {} writes returned; {} hooks and {unfinished} file operations cut off",
        ledger.writes, ledger.interrupted
    );
}

#[test]
fn what_a_kill_left_in_staging_goes_at_an_open_a_day_later() {
    let store = tempfile::tempdir().unwrap();
    let [old, new] = ["old", "new"].map(|name| store.path().join("staging").join(name));
    for folder in [&old, &new] {
        fs::create_dir_all(folder.join("files")).unwrap();
    }
    let then = SystemTime::now() - Duration::from_secs(25 * 60 * 60);
    File::open(&old).unwrap().set_modified(then).unwrap();
    block_on(work::open(store.path())).unwrap();
    assert!(!old.exists() && new.exists());
}
