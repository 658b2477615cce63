//! Writes ZIPs byte by byte, since a library's writer refuses or tidies the odd ones.

use std::io::Write;

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

pub(super) const WINDOWS: u8 = 0;
const UNIX: u8 = 3;
const DEFLATE: u16 = 8;

pub(super) struct Entry {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
    pub system: u8,
    pub mode: u32,
    pub flags: u16,
    pub method: u16,
    pub declared_size: u32,
}

/// A deflated file without the UTF-8 flag, as Finder writes it.
pub(super) fn file(name: impl AsRef<[u8]>, data: impl AsRef<[u8]>) -> Entry {
    Entry {
        name: name.as_ref().to_vec(),
        data: data.as_ref().to_vec(),
        system: UNIX,
        mode: 0o100_644,
        flags: 0,
        method: DEFLATE,
        declared_size: data.as_ref().len() as u32,
    }
}

pub(super) fn zip(entries: &[Entry]) -> Vec<u8> {
    let (mut body, mut directory) = (Vec::new(), Vec::new());
    let long = |number: usize| (number as u32).to_le_bytes();
    for entry in entries {
        let mut crc = Crc::new();
        crc.update(&entry.data);
        let packed = if entry.method == DEFLATE {
            let mut encoder = DeflateEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&entry.data).unwrap();
            encoder.finish().unwrap()
        } else {
            entry.data.clone()
        };
        let header = [
            &[20, 0][..],
            &entry.flags.to_le_bytes(),
            &entry.method.to_le_bytes(),
            &[0, 0, 0x21, 0],
            &crc.sum().to_le_bytes(),
            &long(packed.len()),
            &entry.declared_size.to_le_bytes(),
            &long(entry.name.len()),
        ]
        .concat();
        let (attributes, offset) = ((entry.mode << 16).to_le_bytes(), long(body.len()));
        let made_by = [20, entry.system];
        directory.extend(
            [&b"PK\x01\x02"[..], &made_by, &header, &[0; 6], &attributes, &offset, &entry.name]
                .concat(),
        );
        body.extend([&b"PK\x03\x04"[..], &header, &entry.name, &packed].concat());
    }
    let count = (entries.len() as u16).to_le_bytes();
    let (size, start) = (long(directory.len()), long(body.len()));
    [&body[..], &directory, b"PK\x05\x06\0\0\0\0", &count, &count, &size, &start, &[0, 0]].concat()
}
