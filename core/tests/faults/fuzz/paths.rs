//! A ZIP is refused as invalid, or it unpacks inside its own folder as the package that was read.

use carpel::ErrorKind;

use super::zip_builder::{file, zip};
use super::{fuzz, refused};
use crate::support::App;

const MANIFEST: &str = r#"{"id":"p","name":"P","version":"1","entry":"main.js","tools":[]}"#;

/// An input is a ZIP, or the names in one, a line each.
fn as_zip(input: &[u8]) -> Vec<u8> {
    if input.starts_with(b"PK") {
        return input.to_vec();
    }
    let entries = input.split(|byte| *byte == b'\n').map(|name| {
        let is_manifest = name.ends_with(b"manifest.json");
        let mut entry = file(name, if is_manifest { MANIFEST } else { "" });
        entry.method = 0;
        entry
    });
    zip(&Vec::from_iter(entries))
}

async fn try_zip(app: &App, input: &[u8]) -> Vec<String> {
    let offer = match app.inspect_bytes(as_zip(input)).await {
        Ok(offer) => offer,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
            return refused(&error);
        }
    };
    let package = &offer.preview().package;
    let packed = app.inspect_bytes(offer.to_zip().await.unwrap()).await;
    assert_eq!(packed.unwrap().preview().package.digest, package.digest);
    if input.len().is_multiple_of(4) {
        if let Err(error) = app.install(&offer, Default::default()).await {
            return refused(&error);
        }
        let [folder] = &app.entries("packages")[..] else {
            panic!("something was unpacked beside the package");
        };
        let unpacked = app.inspect(folder).await.unwrap();
        assert_eq!(unpacked.preview().package.digest, package.digest);
        app.plugin(&package.id).purge().await.unwrap();
        assert!(app.entries("staging").is_empty());
    }
    package.warnings.clone()
}

#[tokio::test]
async fn package_paths() {
    let names: [&[u8]; 4] = [
        b"manifest.json\nmain.js\nui/\nui/a.html\nskills/a/SKILL.md\nskills/b.md",
        "包/manifest.json\n包/main.js\n包/e\u{301}/ß.txt\n__MACOSX/包/._main.js\nREADME".as_bytes(),
        b"w\\x\\manifest.json\nw\\x\\main.js\nw\\x\\\x81\x5c\\\xc4\xe3.txt\nw\\x\\.\\A",
        b"plugin/tools/a.js\nplugin/index.js\nplugin/.git/HEAD",
    ];
    let mut seeds = Vec::from(names.map(<[u8]>::to_vec));
    seeds.push(zip(&[file("manifest.json", MANIFEST), file("main.js", ""), file("a/b", "b")]));
    let sources = ["package/paths.rs", "package/format.rs", "package/identity.rs"];
    fuzz(seeds, &sources, try_zip).await;
}
