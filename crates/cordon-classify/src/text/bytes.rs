//! Byte searches over 64-byte blocks. Most text contains no sensitive value, so these passes dominate its scan time.

use std::ops::Range;

pub(crate) const BLOCK_BYTES: usize = 64;

pub(crate) type Block = [u8; BLOCK_BYTES];

/// Pads the last block with NUL bytes, which no caller's predicate may match. The fixed size lets the compiler
/// vectorise.
pub(crate) fn split_into_blocks(text: &str) -> impl Iterator<Item = Block> {
    text.as_bytes().chunks(BLOCK_BYTES).map(|chunk| chunk.try_into().unwrap_or_else(|_| pad_block(chunk)))
}

fn pad_block(tail: &[u8]) -> Block {
    let mut block = [0; BLOCK_BYTES];
    block.iter_mut().zip(tail).for_each(|(slot, byte)| *slot = *byte);
    block
}

/// Returns the offset of each byte that matches `predicate`, which must be only a few comparisons so that it
/// vectorises.
pub(crate) fn find_positions(text: &str, predicate: impl Fn(u8) -> bool) -> impl Iterator<Item = usize> {
    iter_set_bits(split_into_blocks(text).map(move |block| compute_bitmask(&block, &predicate)))
}

/// Returns each maximal run of bytes that match `predicate`.
pub(crate) fn find_runs(text: &str, predicate: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut carry_bit = 0;
    let mut boundaries = iter_set_bits(split_into_blocks(text).map(move |block| {
        let matches = compute_bitmask(&block, &predicate);
        matches ^ (matches << 1 | std::mem::replace(&mut carry_bit, matches >> (BLOCK_BYTES - 1)))
    }));
    std::iter::from_fn(move || Some(boundaries.next()?..boundaries.next().unwrap_or(text.len())))
}

/// Returns the runs of at least `min_length` bytes; `min_length` must be at most 64. Shorter runs add no cost.
pub(crate) fn find_long_runs(
    text: &str,
    min_length: usize,
    compute_block_mask: impl Fn(&Block) -> u64,
) -> impl Iterator<Item = Range<usize>> {
    let mut previous_matches = 0;
    let mut carry_bit = 0;
    let mut boundaries = iter_set_bits(split_into_blocks(text).map(move |block| {
        let matches = compute_block_mask(&block);
        // A bit stays set where all `min_length` bytes that end at it match.
        let mut window =
            u128::from(matches) << BLOCK_BYTES | u128::from(std::mem::replace(&mut previous_matches, matches));
        let mut length = 1;
        while length < min_length {
            let step = length.min(min_length - length);
            window &= window << step;
            length += step;
        }
        let long_run_mask = (window >> BLOCK_BYTES) as u64;
        long_run_mask ^ (long_run_mask << 1 | std::mem::replace(&mut carry_bit, long_run_mask >> (BLOCK_BYTES - 1)))
    }));
    std::iter::from_fn(move || Some(boundaries.next()? + 1 - min_length..boundaries.next().unwrap_or(text.len())))
}

/// Returns a mask with one bit set for each byte of `block` that matches `predicate`.
#[inline]
pub(crate) fn compute_bitmask(block: &Block, predicate: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0; BLOCK_BYTES];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(predicate(byte));
    }
    // The multiplication gathers the low bits of eight bytes in the top byte.
    let pack_bits = |chunk: &[u8; 8]| u64::from_le_bytes(*chunk).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |mask, chunk| mask << 8 | pack_bits(chunk))
}

#[inline]
pub(crate) fn iter_set_bits(masks: impl Iterator<Item = u64>) -> impl Iterator<Item = usize> {
    let mut masks = masks.enumerate();
    let mut block_index = 0;
    let mut mask = 0_u64;
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while mask == 0 {
                (block_index, mask) = masks.next()?;
            }
            let bit = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            Some(block_index * BLOCK_BYTES + bit)
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn runs_and_positions_match_the_standard_library(text in "(a{1,70}| ){0,12}") {
            let is_a = |byte| byte == b'a';
            let runs: Vec<_> = find_runs(&text, is_a).map(|run| text.get(run).unwrap()).collect();
            prop_assert_eq!(runs, text.split_whitespace().collect::<Vec<_>>());
            for min_length in [1, 8, 55, 64] {
                let expected = find_runs(&text, is_a).filter(|run| run.len() >= min_length);
                prop_assert!(find_long_runs(&text, min_length, |block| compute_bitmask(block, is_a)).eq(expected));
            }
            let expected = text.match_indices(' ').map(|(offset, _)| offset);
            prop_assert!(find_positions(&text, |byte| byte == b' ').eq(expected));
        }
    }
}
