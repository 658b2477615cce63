use std::path::{Component, Path};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::zip_builder::WINDOWS;
use super::*;
use crate::package::paths::normalise;

fn digest_of_folder(more: &[(&str, &str)]) -> String {
    let package = Package::from_path(folder(more).path(), &Limits::default());
    package.unwrap().index.digest()
}

#[test]
fn a_finder_zip_is_the_same_package_as_its_folder() {
    let package = inspect(&plugin(
        "问候/",
        [
            Entry { mode: 0o040_755, ..file("问候/", "") },
            file("问候/cafe\u{301}.txt", "x"),
            file("问候/.DS_Store", "x"),
            file("问候/Icon\r", ""),
            file("问候/._main.js", "x"),
            file("问候/.git/HEAD", "x"),
            file("__MACOSX/问候/._manifest.json", "x"),
        ],
    ))
    .unwrap();
    assert_warnings(&package, &[]);
    assert_eq!(
        package.index.digest(),
        digest_of_folder(&[("café.txt", "x"), (".git/config", "y")])
    );
}

#[test]
fn a_windows_zip_is_the_same_package_as_its_folder() {
    let gbk = |name: &str| encoding_rs::GB18030.encode(name).0.into_owned();
    assert_eq!(gbk("乗")[1], b'\\');
    assert!(str::from_utf8(&gbk("图片")).is_ok());
    let entries = plugin(
        "p\\",
        [
            file("p\\ui\\", ""),
            file(gbk("p\\ui\\说明乗.txt"), "x"),
            file(gbk("p\\乗"), "x"),
            file(gbk("p\\图片\\a.png"), "x"),
            file("p\\没有标记.txt", "x"),
            Entry { flags: 1 << 11, ..file("p\\café.txt", "x") },
            file("p\\Thumbs.db", "x"),
        ],
    );
    let entries: Vec<_> =
        entries.into_iter().map(|entry| Entry { system: WINDOWS, mode: 0, ..entry }).collect();
    let names = ["ui/说明乗.txt", "乗", "图片/a.png", "没有标记.txt", "café.txt"];
    assert_eq!(
        inspect(&entries).unwrap().index.digest(),
        digest_of_folder(&names.map(|name| (name, "x")))
    );
}

#[test]
fn names_without_the_flag_are_read_in_the_encoding_of_their_zip() {
    use encoding_rs::{GB18030, UTF_8};
    for (encoding, names) in [
        (UTF_8, &["café.txt", "è.txt"][..]),
        (UTF_8, &["привет.txt"]),
        (UTF_8, &["说明.txt", "±.txt"]),
        (GB18030, &["图片/a.png", "目录/b.png", "猫.png", "小写.txt"]),
        (GB18030, &["图片/a.png", "图片/说明.txt", "a猫.png"]),
    ] {
        let files: Vec<_> = names.iter().map(|name| (*name, "x")).collect();
        let entries = names.iter().map(|name| Entry {
            system: WINDOWS,
            mode: 0,
            ..file(encoding.encode(name).0, "x")
        });
        let digest = inspect(&plugin("", entries)).unwrap().index.digest();
        assert_eq!(digest, digest_of_folder(&files), "{names:?}");
    }
}

#[test]
fn one_gb18030_name_settles_the_others_whatever_made_the_zip() {
    let names = ["图片/a.png", "图片/说明.txt"];
    let entries = names.map(|name| file(encoding_rs::GB18030.encode(name).0, "x"));
    assert_eq!(
        inspect(&plugin("", entries)).unwrap().index.digest(),
        digest_of_folder(&names.map(|name| (name, "x")))
    );
}

#[test]
fn the_root_is_found_under_wrappers() {
    for prefix in ["", "./", "./a/", "a/b/", "tools/"] {
        let package =
            inspect(&plugin(prefix, [file("./", ""), file("ui/", ""), file("UI/", "")])).unwrap();
        assert_eq!(package.index.digest(), digest_of_folder(&[]), "{prefix}");
    }
    let beside = inspect(&plugin("a/", [file("README.md", "")])).unwrap();
    assert_warnings(&beside, &["\"README.md\" is outside"]);
    let with_web_manifest = inspect(&plugin("", [file("ui/manifest.json", "{}")])).unwrap();
    assert_eq!(with_web_manifest.index.len(), 3);
    assert_refused(inspect(&plugin("a/", plugin("b/", []))), "invalid_package", "several plugins");
}

#[test]
fn a_missing_manifest_comes_with_a_hint() {
    for (name, words) in
        [("Manifest.json", "rename"), ("manifest.json.txt", "rename"), ("p.zip", "inner ZIP")]
    {
        assert_refused(inspect(&[file(name, "{}")]), "invalid_package", words);
    }
    assert_refused(inspect(&[]), "invalid_package", "no manifest.json");
}

#[test]
fn unsafe_and_ambiguous_entries_are_refused() {
    let odd = || file("odd", "main.js");
    for (entry, words) in [
        (file("../x", ""), "lead out"),
        (file("a\\..\\..\\x", ""), "lead out"),
        (file("__MACOSX/../x", ""), "lead out"),
        (file("/x", ""), "absolute"),
        (file("\\\\server\\x", ""), "absolute"),
        (file("C:\\x", ""), "drive"),
        (file("a\0b", ""), "control character"),
        (file("x".repeat(256), ""), "255 bytes"),
        (file("x/".repeat(300) + "x", ""), "512 bytes"),
        (file(b"\xff\xff", ""), "neither UTF-8 nor GB18030"),
        (file("main.js", ""), "duplicate"),
        (file("./main.js", ""), "duplicate"),
        (file("MAIN.js", ""), "duplicate"),
        (file("cafe\u{301}", ""), "duplicate"),
        (file("main.js/", ""), "both a file and a folder"),
        (file("Main.js/x", ""), "both a file and a folder"),
        (Entry { mode: 0o120_777, ..odd() }, "is a link"),
        (Entry { mode: 0o010_644, ..odd() }, "not a regular file"),
        (Entry { flags: 1, ..odd() }, "without a password"),
        (Entry { method: 12, ..odd() }, "unsupported compression"),
    ] {
        let entries = plugin("", [file("café", ""), file("main.js.map", ""), entry]);
        assert_refused(inspect(&entries), "invalid_package", words);
    }
}

#[test]
fn what_is_not_a_whole_zip_is_refused() {
    let read = |bytes: &[u8]| Package::from_zip(bytes.to_vec(), &Limits::default());
    assert_refused(read(b""), "invalid_package", "not a ZIP");
    assert_refused(read(b"<html>Not found</html>"), "invalid_package", "not a ZIP");
    let mut bytes = zip(&plugin("", [Entry { method: 0, ..file("a.txt", "@@@@") }]));
    assert_refused(read(&bytes[..bytes.len() / 2]), "invalid_package", "incomplete");
    let stored = bytes.windows(4).position(|window| window == b"@@@@").unwrap();
    bytes[stored] ^= 1;
    assert_refused(read(&bytes), "invalid_package", "damaged at \"a.txt\"");
}

#[test]
fn each_limit_allows_its_value_and_refuses_more() {
    let bytes = zip(&plugin("", [file("zeros", [0; 4096]), file(".DS_Store", "x")]));
    let manifest_bytes = manifest(json!({})).len() as u64;
    let exact = Limits {
        zip_bytes: bytes.len() as u64,
        unpacked_bytes: manifest_bytes + SCRIPT.len() as u64 + 4096,
        package_files: 3,
        manifest_bytes,
        ..Limits::default()
    };
    let package = Package::from_zip(bytes.clone(), &exact).unwrap();
    assert_eq!(package.index.total_bytes(), exact.unpacked_bytes);
    for (limits, words) in [
        (Limits { zip_bytes: 100, ..exact.clone() }, "100 bytes (zip_bytes)"),
        (Limits { unpacked_bytes: 4096, ..exact.clone() }, "4 KiB (unpacked_bytes)"),
        (Limits { package_files: 2, ..exact.clone() }, "2 files (package_files)"),
        (Limits { manifest_bytes: 10, ..exact.clone() }, "10 bytes (manifest_bytes)"),
    ] {
        assert_refused(Package::from_zip(bytes.clone(), &limits), "limit_exceeded", words);
    }
    let folders = (0..1000).map(|number| Entry { method: 0, ..file(format!("{number}/"), "") });
    assert_refused(
        Package::from_zip(
            zip(&plugin("", folders)),
            &Limits { package_files: 3, ..Limits::default() },
        ),
        "limit_exceeded",
        "entries",
    );
}

#[test]
fn an_understated_size_is_refused() {
    let bomb = Entry { declared_size: 10, ..file("zeros", vec![0; 1 << 20]) };
    assert_refused(inspect(&plugin("", [bomb])), "invalid_package", "damaged at \"zeros\"");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_accepted_path_stays_inside_and_has_one_spelling(
        written in r"(a|B|乗|e\x{301}|\.|\.\.|/|\\|C:| |\x00){0,8}"
    ) {
        let package = inspect(&plugin("", [file(&written, "x")]));
        match normalise(&written) {
            Ok(path) => {
                let mut parts = Path::new(&path).components();
                prop_assert!(parts.all(|part| matches!(part, Component::Normal(_))));
                let has_odd_character = path.contains(['\\', '\0', '\u{301}']);
                prop_assert!(!has_odd_character);
                prop_assert_eq!(&normalise(&path).unwrap(), &path);
                if !path.is_empty() && !written.ends_with(['/', '\\']) {
                    prop_assert!(package.unwrap().index.contains(&path));
                }
            }
            // Some tools list the top folder itself as "/".
            Err(_) => prop_assert!(package.is_err() || written == "/"),
        }
    }
}
