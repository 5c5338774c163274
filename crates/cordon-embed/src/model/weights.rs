//! Loads the weights from the pinned ONNX file, whose checksum guarantees their names and shapes.

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use rten_onnx::onnx::{ModelProto, TensorProto};

use super::encoder::{EmbeddingTable, Encoder, EncoderLayer, LayerNorm};
use super::linear::Linear;
use crate::error::EmbedError;

const LAYER_COUNT: usize = 6;

struct Tensors {
    by_name: HashMap<String, TensorProto>,
    /// Maps a layer's name to its weight matrix's name, which the exporter generated from a counter.
    matrix_names: HashMap<String, String>,
}

pub(crate) fn load_encoder(path: &Path) -> Result<Encoder, EmbedError> {
    let file = File::open(path).map_err(EmbedError::map_io_error(path))?;
    let graph = ModelProto::parse_file(file)
        .map_err(EmbedError::from_model_error)?
        .graph
        .ok_or_else(|| build_missing_error("graph"))?;
    let matrix_names = graph.node.iter().filter_map(|node| {
        let layer = node.name.as_ref()?.strip_prefix('/')?.strip_suffix("/MatMul_quant")?.replace('/', ".");
        Some((layer, node.input.get(1)?.strip_suffix("_quantized")?.to_owned()))
    });
    let mut tensors = Tensors {
        matrix_names: matrix_names.collect(),
        by_name: graph.initializer.into_iter().filter_map(|tensor| Some((tensor.name.clone()?, tensor))).collect(),
    };
    Ok(Encoder {
        word_embeddings: tensors.take_embedding_table("embeddings.word_embeddings")?,
        position_embeddings: tensors.take_embedding_table("embeddings.position_embeddings")?,
        token_type_embeddings: tensors.take_embedding_table("embeddings.token_type_embeddings")?,
        input_norm: tensors.take_layer_norm("embeddings")?,
        layers: (0..LAYER_COUNT)
            .map(|layer_index| tensors.take_layer(&format!("encoder.layer.{layer_index}")))
            .collect::<Result<_, _>>()?,
    })
}

impl Tensors {
    fn take_layer(&mut self, name: &str) -> Result<EncoderLayer, EmbedError> {
        Ok(EncoderLayer {
            query: self.take_linear(&format!("{name}.attention.self.query"))?,
            key: self.take_linear(&format!("{name}.attention.self.key"))?,
            value: self.take_linear(&format!("{name}.attention.self.value"))?,
            attention_output: self.take_linear(&format!("{name}.attention.output.dense"))?,
            attention_norm: self.take_layer_norm(&format!("{name}.attention.output"))?,
            intermediate: self.take_linear(&format!("{name}.intermediate.dense"))?,
            output: self.take_linear(&format!("{name}.output.dense"))?,
            output_norm: self.take_layer_norm(&format!("{name}.output"))?,
        })
    }

    fn take_linear<const INPUTS: usize, const OUTPUTS: usize>(
        &mut self,
        name: &str,
    ) -> Result<Linear<INPUTS, OUTPUTS>, EmbedError> {
        let matrix = self.matrix_names.remove(name).ok_or_else(|| build_missing_error(name))?;
        let weights: Vec<i8> =
            self.take_bytes(&format!("{matrix}_quantized"))?.into_iter().map(u8::cast_signed).collect();
        Ok(Linear::new(
            &weights,
            self.take_floats(&format!("{matrix}_scale"))?,
            self.take_floats(&format!("{name}.bias"))?,
        ))
    }

    fn take_layer_norm(&mut self, name: &str) -> Result<LayerNorm, EmbedError> {
        let scale = self.take_floats(&format!("{name}.LayerNorm.weight"))?;
        Ok(LayerNorm { scale, bias: self.take_floats(&format!("{name}.LayerNorm.bias"))? })
    }

    fn take_embedding_table(&mut self, name: &str) -> Result<EmbeddingTable, EmbedError> {
        let scale =
            self.take_floats(&format!("{name}.weight_scale"))?.pop().ok_or_else(|| build_missing_error(name))?;
        Ok(EmbeddingTable { bytes: self.take_bytes(&format!("{name}.weight_quantized"))?, scale })
    }

    fn take_floats(&mut self, name: &str) -> Result<Vec<f32>, EmbedError> {
        let tensor = self.by_name.remove(name).ok_or_else(|| build_missing_error(name))?;
        Ok(match tensor.raw_data {
            Some(raw) => raw.into_inner().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect(),
            None => tensor.float_data,
        })
    }

    fn take_bytes(&mut self, name: &str) -> Result<Vec<u8>, EmbedError> {
        Ok(self
            .by_name
            .remove(name)
            .and_then(|tensor| tensor.raw_data)
            .ok_or_else(|| build_missing_error(name))?
            .into_inner())
    }
}

fn build_missing_error(name: &str) -> EmbedError {
    EmbedError::Model(format!("the ONNX file has no {name}"))
}
