//! A text's vector: exact as it arrives, 16 bits a value in the store, and 8 bits in RAM.

use super::dot::{self, BLOCK, Nibbles, QueryBlock};
use crate::error::{Result, error};

const MOST_DIMENSIONS: usize = 16_384;
/// The byte that stands for zero in RAM. It lies midway between two multiples of 16, so that a
/// byte's high half alone is rounded, and not cut.
pub(super) const ZERO: i32 = 136;
/// The largest stored magnitude, which becomes the byte 255.
const STORED_PEAK: f32 = (255 - ZERO) as f32 * 256.0;

/// A vector of length one, so that a dot product is a cosine.
pub(super) struct Vector(Vec<f32>);

impl Vector {
    pub(super) fn new(values: Vec<f32>) -> Result<Self> {
        if !(1..=MOST_DIMENSIONS).contains(&values.len()) {
            let found = values.len();
            return Err(error!(
                ModelFailed,
                "the embedder gave a vector of {found} values; it must have 1 to {MOST_DIMENSIONS}"
            ));
        }
        let squares = values.iter().map(|value| f64::from(*value).powi(2));
        let length = squares.sum::<f64>().sqrt();
        if !length.is_normal() {
            return Err(error!(
                ModelFailed,
                "the embedder gave a vector that is all zeros, or holds a value that is no number"
            ));
        }
        let scaled = values.iter().map(|value| (f64::from(*value) / length) as f32);
        Ok(Self(scaled.collect()))
    }

    pub(super) fn dimensions(&self) -> usize {
        self.0.len()
    }

    /// The vector as a query: 8-bit integers, and their unit.
    pub(super) fn for_scanning(&self) -> (Vec<QueryBlock>, f32) {
        let (values, unit) = self.rounded(i8::MAX.into());
        let padded =
            |block: &[i16]| std::array::from_fn(|at| block.get(at).map_or(0, |v| *v as i8));
        (values.chunks(BLOCK).map(padded).collect(), unit)
    }

    /// The vector as little-endian 16-bit integers, and their unit.
    pub(super) fn for_storing(&self) -> (Vec<u8>, f32) {
        let (values, unit) = self.rounded(STORED_PEAK);
        (values.into_iter().flat_map(i16::to_le_bytes).collect(), unit)
    }

    pub(super) fn cosine(&self, stored: &[u8], unit: f32) -> f32 {
        let pairs = self.0.iter().zip(integers(stored));
        unit * pairs.map(|(own, other)| own * f32::from(other)).sum::<f32>()
    }

    fn rounded(&self, peak: f32) -> (Vec<i16>, f32) {
        let unit = self.0.iter().fold(0.0, |most, value| value.abs().max(most)) / peak;
        let values = self.0.iter().map(|value| (value / unit).round() as i16);
        (values.collect(), unit)
    }
}

/// A stored vector as bytes around [`ZERO`], block by block: their high halves, and their low
/// halves. Also gives their unit.
pub(super) fn halves(stored: &[u8], unit: f32) -> (impl Iterator<Item = [Nibbles; 2]>, f32) {
    let split = |block: &[u8]| {
        let mut bytes = [ZERO as u8; BLOCK];
        for (at, value) in integers(block).enumerate() {
            bytes[at] = (((i32::from(value) + 128) >> 8) + ZERO) as u8;
        }
        [dot::pack(|at| bytes[at] >> 4), dot::pack(|at| bytes[at])]
    };
    (stored.chunks(2 * BLOCK).map(split), unit * 256.0)
}

fn integers(stored: &[u8]) -> impl Iterator<Item = i16> {
    let (pairs, _) = stored.as_chunks();
    pairs.iter().map(|pair| i16::from_le_bytes(*pair))
}
