//! The parameters of one value scan.

use crate::parts::Detection;

#[derive(Clone, Copy)]
pub(crate) struct ScanOptions {
    /// Whether the text is a name, in which a random-looking token without a label is an id and not a key.
    pub is_name: bool,
    /// The number of encodings that were decoded to obtain the text.
    pub decode_depth: u8,
    /// The scanner's entry point, through which the decoders rescan decoded text without importing the scanner.
    pub rescan: fn(&[&str], ScanOptions) -> Vec<Detection>,
}
