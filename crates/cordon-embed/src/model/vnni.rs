//! Matrix multiplication with AVX-512 VNNI, for the small row count of a sentence. Unlike a general GEMM kernel, it
//! neither packs the input nor pads its rows.

#![expect(
    unsafe_code,
    reason = "to call code that needs a detected processor feature, and to view registers as arrays"
)]

use std::arch::x86_64::{
    __m512i, _MM_HINT_T1, _mm_prefetch, _mm512_dpbusd_epi32, _mm512_set1_epi32, _mm512_setzero_si512,
};
use std::mem::transmute;

/// One instruction multiplies 4 inputs into each of 16 outputs.
const BLOCK_INPUTS: usize = 4;
/// Four accumulators for each of `TILE_ROWS` rows leave just enough of the 32 registers for the operands.
const PANEL_OUTPUTS: usize = 64;
const TILE_ROWS: usize = 6;
const PREFETCH_BYTES: usize = 8192;

/// The weights from 4 inputs to 64 outputs, in output-major order.
type WeightBlock = [__m512i; 4];

/// Panels of 64 outputs, each a sequence of blocks. A value exists only if the CPU supports AVX-512 VNNI.
pub(super) struct VnniWeights {
    blocks: Vec<WeightBlock>,
}

impl VnniWeights {
    /// `weights` has a row of `output_count` values for each input.
    pub fn pack_if_supported(weights: &[i8], output_count: usize) -> Option<Self> {
        if !is_x86_feature_detected!("avx512f") || !is_x86_feature_detected!("avx512vnni") {
            return None;
        }
        let mut blocks = Vec::with_capacity(weights.len() / size_of::<WeightBlock>());
        for first_output in (0..output_count).step_by(PANEL_OUTPUTS) {
            for rows in weights.chunks_exact(BLOCK_INPUTS * output_count) {
                let row =
                    |input: usize| rows.get(input * output_count + first_output..)?.first_chunk::<PANEL_OUTPUTS>();
                let columns = row(0)?.iter().zip(row(1)?).zip(row(2)?).zip(row(3)?);
                let mut block = [[0; BLOCK_INPUTS]; PANEL_OUTPUTS];
                for (output, (((first, second), third), fourth)) in block.iter_mut().zip(columns) {
                    *output = [*first, *second, *third, *fourth];
                }
                // SAFETY: both types are 256 bytes, of which any pattern is valid.
                blocks.push(unsafe { transmute::<[[i8; BLOCK_INPUTS]; PANEL_OUTPUTS], WeightBlock>(block) });
            }
        }
        Some(Self { blocks })
    }

    pub fn multiply<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        rows: &[[u8; INPUTS]],
        sums: &mut [[i32; OUTPUTS]],
    ) {
        for (panel_index, panel) in self.blocks.chunks_exact(INPUTS / BLOCK_INPUTS).enumerate() {
            for (rows, sums) in rows.chunks(TILE_ROWS).zip(sums.chunks_mut(TILE_ROWS)) {
                let kernel = match rows.len() {
                    1 => multiply_tile::<1, INPUTS, OUTPUTS>,
                    2 => multiply_tile::<2, INPUTS, OUTPUTS>,
                    3 => multiply_tile::<3, INPUTS, OUTPUTS>,
                    4 => multiply_tile::<4, INPUTS, OUTPUTS>,
                    5 => multiply_tile::<5, INPUTS, OUTPUTS>,
                    _ => multiply_tile::<TILE_ROWS, INPUTS, OUTPUTS>,
                };
                // SAFETY: `pack_if_supported` detected the CPU features.
                unsafe { kernel(rows, panel, panel_index, sums) };
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512vnni")]
#[expect(clippy::indexing_slicing, reason = "the bounds are constants, so the checks compile away")]
fn multiply_tile<const ROWS: usize, const INPUTS: usize, const OUTPUTS: usize>(
    rows: &[[u8; INPUTS]],
    panel: &[WeightBlock],
    panel_index: usize,
    sums: &mut [[i32; OUTPUTS]],
) {
    let (rows, panel) = (&rows[..ROWS], &panel[..INPUTS / BLOCK_INPUTS]);
    let mut accumulators = [[_mm512_setzero_si512(); 4]; ROWS];
    for (block_index, block) in panel.iter().enumerate() {
        // The weights exceed the L1 and L2 caches, so later blocks are prefetched.
        for register in block {
            _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(register).cast::<i8>().wrapping_add(PREFETCH_BYTES));
        }
        for (row, accumulators) in rows.iter().zip(&mut accumulators) {
            let inputs = _mm512_set1_epi32(i32::from_le_bytes(row.as_chunks().0[block_index]));
            for (accumulator, weights) in accumulators.iter_mut().zip(block) {
                *accumulator = _mm512_dpbusd_epi32(*accumulator, inputs, *weights);
            }
        }
    }
    for (sums, accumulators) in sums[..ROWS].iter_mut().zip(accumulators) {
        // SAFETY: both types are 256 bytes, of which any pattern is valid.
        sums.as_chunks_mut().0[panel_index] = unsafe { transmute::<WeightBlock, [i32; PANEL_OUTPUTS]>(accumulators) };
    }
}
