//! The dot product that a recall runs against every stored vector.
//!
//! The loops count, because a build that is optimised for size leaves `zip` as calls.
#![allow(unsafe_code)]

/// Vectors are padded to whole blocks of this many values.
pub(super) const BLOCK: usize = 64;

pub(super) type QueryBlock = [i8; BLOCK];
/// Values from 0 to 15: the block's first half in the low bits, and its second in the high bits.
pub(super) type Nibbles = [u8; BLOCK / 2];
pub(super) type Dot = fn(&[QueryBlock], &[Nibbles]) -> i32;

/// The quickest dot product that this processor runs.
pub(super) fn fastest() -> Dot {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return |query, row| unsafe { avx2(query, row) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has NEON.
        return |query, row| unsafe { neon(query, row) };
    }
    portable
}

/// Packs the low four bits of each of a block's values.
pub(super) fn pack(value_at: impl Fn(usize) -> u8) -> Nibbles {
    std::array::from_fn(|at| value_at(at) & 15 | value_at(at + BLOCK / 2) << 4)
}

fn portable(query: &[QueryBlock], row: &[Nibbles]) -> i32 {
    let mut sum = 0;
    for block in 0..query.len().min(row.len()) {
        let (query, row) = (&query[block], &row[block]);
        for at in 0..BLOCK / 2 {
            sum += i32::from(query[at]) * i32::from(row[at] & 15);
            sum += i32::from(query[at + BLOCK / 2]) * i32::from(row[at] >> 4);
        }
    }
    sum
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2(query: &[QueryBlock], row: &[Nibbles]) -> i32 {
    use std::arch::x86_64::*;

    let (mask, ones) = (_mm256_set1_epi8(15), _mm256_set1_epi16(1));
    let mut sums = _mm256_setzero_si256();
    for block in 0..query.len().min(row.len()) {
        let query = query[block].as_ptr().cast::<__m256i>();
        // SAFETY: a block of the query fills two registers and one of the row fills one. The loads
        // need no alignment.
        let (first, second, row) = unsafe {
            (
                _mm256_loadu_si256(query),
                _mm256_loadu_si256(query.add(1)),
                _mm256_loadu_si256(row[block].as_ptr().cast()),
            )
        };
        let low = _mm256_maddubs_epi16(_mm256_and_si256(row, mask), first);
        let high = _mm256_and_si256(_mm256_srli_epi16::<4>(row), mask);
        let both = _mm256_add_epi16(low, _mm256_maddubs_epi16(high, second));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(both, ones));
    }
    let upper = _mm256_extracti128_si256::<1>(sums);
    let four = _mm_add_epi32(_mm256_castsi256_si128(sums), upper);
    let two = _mm_add_epi32(four, _mm_unpackhi_epi64(four, four));
    _mm_cvtsi128_si32(two) + _mm_extract_epi32::<1>(two)
}

#[cfg(target_arch = "aarch64")]
#[target_feature(enable = "neon")]
fn neon(query: &[QueryBlock], row: &[Nibbles]) -> i32 {
    use std::arch::aarch64::*;

    let products = |row: uint8x16_t, first: int8x16_t, second: int8x16_t| {
        let low = vreinterpretq_s8_u8(vandq_u8(row, vdupq_n_u8(15)));
        let high = vreinterpretq_s8_u8(vshrq_n_u8::<4>(row));
        let sums = vmull_s8(vget_low_s8(low), vget_low_s8(first));
        let sums = vmlal_high_s8(sums, low, first);
        let sums = vmlal_s8(sums, vget_low_s8(high), vget_low_s8(second));
        vmlal_high_s8(sums, high, second)
    };
    let mut sums = vdupq_n_s32(0);
    for block in 0..query.len().min(row.len()) {
        let (query, row) = (query[block].as_ptr(), row[block].as_ptr());
        // SAFETY: a block of the query fills four registers and one of the row fills two.
        let (query, row) = unsafe { (vld1q_s8_x4(query), vld1q_u8_x2(row)) };
        let (front, back) = (products(row.0, query.0, query.2), products(row.1, query.1, query.3));
        sums = vpadalq_s16(sums, vaddq_s16(front, back));
    }
    vaddvq_s32(sums)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vector_instructions_agree_with_scalar_code() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (1..=50).chain([256]).map(|blocks| blocks * BLOCK) {
            let query: Vec<_> = (0..length).map(|_| random.i8(..)).collect();
            let row: Vec<_> = (0..length).map(|_| random.u8(..16)).collect();
            let extremes = [i8::MIN, i8::MAX].map(|value| (vec![value; length], vec![15; length]));
            for (query, row) in extremes.into_iter().chain([(query, row)]) {
                let products = (0..length).map(|at| i32::from(query[at]) * i32::from(row[at]));
                let exact: i32 = products.sum();
                let row: Vec<_> = row.chunks(BLOCK).map(|block| pack(|at| block[at])).collect();
                assert_eq!(portable(query.as_chunks().0, &row), exact, "{length}");
                assert_eq!(fastest()(query.as_chunks().0, &row), exact, "{length}");
            }
        }
    }
}
