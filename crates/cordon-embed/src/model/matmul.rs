//! Multiplies `u8` activations by `i8` weights, which dominates inference time. The `i32` sums are exact, so every
//! kernel returns the same result.

use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix};
use rten_tensor::Matrix;

#[cfg(target_arch = "x86_64")]
use super::vnni::VnniWeights;
use crate::error::EmbedError;

type Gemm = GemmExecutor<u8, i8, i32>;

thread_local! {
    /// `rten_gemm` parallelizes over the current rayon pool. Callers already parallelize over texts, so each calling
    /// thread gets a pool of one thread.
    static SINGLE_THREAD_POOL: Result<ThreadPool, ThreadPoolBuildError> = ThreadPoolBuilder::new().num_threads(1).build();
}

/// A weight matrix, packed for the fastest kernel that this CPU supports.
pub(super) enum PackedWeights {
    #[cfg(target_arch = "x86_64")]
    Vnni(VnniWeights),
    Portable(PackedBMatrix<i8>),
}

impl PackedWeights {
    pub fn new(weights: &[i8], input_count: usize, output_count: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(packed) = VnniWeights::pack_if_supported(weights, output_count) {
            return Self::Vnni(packed);
        }
        Self::pack_portable(weights, input_count, output_count)
    }

    fn pack_portable(weights: &[i8], input_count: usize, output_count: usize) -> Self {
        Self::Portable(Gemm::new().prepack_b(Matrix::from_data([input_count, output_count], weights)))
    }

    pub fn multiply<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        rows: &[[u8; INPUTS]],
        sums: &mut [[i32; OUTPUTS]],
    ) -> Result<(), EmbedError> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Vnni(packed) => {
                packed.multiply(rows, sums);
                Ok(())
            }
            Self::Portable(packed) => {
                let rows = GemmInputA::Unpacked(Matrix::from_data([rows.len(), INPUTS], rows.as_flattened()));
                let sums = sums.as_flattened_mut();
                let run_gemm = || Gemm::new().gemm(sums, rows, GemmInputB::Packed(packed), GemmOptions::default());
                SINGLE_THREAD_POOL.with(|pool| {
                    pool.as_ref()
                        .map_err(EmbedError::from_model_error)?
                        .install(run_gemm)
                        .map_err(EmbedError::from_model_error)
                })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn every_kernel_computes_the_exact_product_for_any_row_count() {
        const INPUTS: usize = 384;
        const OUTPUTS: usize = 128;
        let mut rng = StdRng::seed_from_u64(1);
        // The model's weights stay within 64, so that AVX2's 16-bit partial sums cannot saturate.
        let weights: Vec<i8> = (0..INPUTS * OUTPUTS).map(|_| rng.random_range(-64..=64)).collect();
        for row_count in 2..=14 {
            let rows: Vec<[u8; INPUTS]> = (0..row_count).map(|_| std::array::from_fn(|_| rng.random())).collect();
            let dot_product = |row: &[u8; INPUTS], output: usize| -> i32 {
                (0..INPUTS).map(|input| i32::from(row[input]) * i32::from(weights[input * OUTPUTS + output])).sum()
            };
            let expected: Vec<[i32; OUTPUTS]> =
                rows.iter().map(|row| std::array::from_fn(|output| dot_product(row, output))).collect();
            for packed in
                [PackedWeights::new(&weights, INPUTS, OUTPUTS), PackedWeights::pack_portable(&weights, INPUTS, OUTPUTS)]
            {
                let mut sums = vec![[7; OUTPUTS]; row_count];
                packed.multiply(&rows, &mut sums).unwrap();
                assert!(sums == expected, "{row_count} rows");
            }
        }
    }
}
