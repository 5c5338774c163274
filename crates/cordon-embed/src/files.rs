//! Locates the model's two files, downloading them if necessary. Both checksums are verified at every load, because
//! stored vectors and the classifier's head are invalid under another model.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest;
use etcetera::BaseStrategy;
use indicatif::{ProgressBar, ProgressStyle};

use crate::MODEL_BASE_URL;
use crate::error::EmbedError;

const CACHE_DIRECTORY_NAME: &str = "all-MiniLM-L6-v2-751bff37";

/// Applies to each read, not to the whole download, so a slow download that makes progress never times out.
const READ_TIMEOUT: Duration = Duration::from_mins(1);

struct PinnedFile {
    name: &'static str,
    repository_path: &'static str,
    size_bytes: u64,
    sha256: &'static str,
}

const WEIGHTS: PinnedFile = PinnedFile {
    name: "model_quantized.onnx",
    repository_path: "onnx/model_quantized.onnx",
    size_bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
const VOCABULARY: PinnedFile = PinnedFile {
    name: "vocab.txt",
    repository_path: "vocab.txt",
    size_bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};

pub(crate) struct ModelPaths {
    pub weights: PathBuf,
    pub vocabulary: PathBuf,
}

/// Returns the directory in which [`Embedder::load`](crate::Embedder::load) looks for the model. Downloads nothing.
pub fn resolve_model_directory(model_dir: Option<&Path>) -> Result<PathBuf, EmbedError> {
    if let Some(directory) = model_dir {
        return Ok(directory.to_owned());
    }
    let base_directories = etcetera::choose_base_strategy().map_err(|_| EmbedError::NoCacheDirectory)?;
    Ok(base_directories.cache_dir().join("cordon").join(CACHE_DIRECTORY_NAME))
}

pub(crate) fn locate_or_download_model(model_dir: Option<&Path>) -> Result<ModelPaths, EmbedError> {
    let directory = resolve_model_directory(model_dir)?;
    let resolve_path = |file: &PinnedFile| match model_dir {
        Some(_) => file.find_verified(&directory),
        None => file.find_or_download(&directory, MODEL_BASE_URL),
    };
    Ok(ModelPaths { weights: resolve_path(&WEIGHTS)?, vocabulary: resolve_path(&VOCABULARY)? })
}

impl PinnedFile {
    /// `directory` may contain the file directly, or be a clone of the model repository.
    fn find_verified(&self, directory: &Path) -> Result<PathBuf, EmbedError> {
        let candidates = [directory.join(self.name), directory.join(self.repository_path)];
        let path = candidates.into_iter().find(|path| path.exists());
        let path = path.ok_or_else(|| EmbedError::MissingFile(directory.join(self.name)))?;
        if compute_sha256(&path).map_err(EmbedError::map_io_error(&path))? != self.sha256 {
            return Err(EmbedError::ChecksumMismatch(path));
        }
        Ok(path)
    }

    fn find_or_download(&self, directory: &Path, base_url: &str) -> Result<PathBuf, EmbedError> {
        if let Ok(path) = self.find_verified(directory) {
            return Ok(path);
        }
        fs::create_dir_all(directory).map_err(EmbedError::map_io_error(directory))?;
        // When several processes start concurrently, the lock lets one download while the others wait for its file.
        let lock_path = directory.join("fetch.lock");
        let lock = File::create(&lock_path).map_err(EmbedError::map_io_error(&lock_path))?;
        lock.lock().map_err(EmbedError::map_io_error(&lock_path))?;
        self.find_verified(directory).or_else(|_| self.download_verified(directory, base_url))
    }

    fn download_verified(&self, directory: &Path, base_url: &str) -> Result<PathBuf, EmbedError> {
        let path = directory.join(self.name);
        let partial_path = path.with_extension("part");
        let mut partial_file = File::create(&partial_path).map_err(EmbedError::map_io_error(&partial_path))?;
        self.download_to(base_url, &mut partial_file)
            .map_err(|error| EmbedError::Download(format_root_cause(error.as_ref())))?;
        if compute_sha256(&partial_path).map_err(EmbedError::map_io_error(&partial_path))? != self.sha256 {
            return Err(EmbedError::Download(format!("{} arrived with the wrong SHA-256", self.name)));
        }
        fs::rename(&partial_path, &path).map_err(EmbedError::map_io_error(&path))?;
        Ok(path)
    }

    fn download_to(&self, base_url: &str, destination: &mut File) -> Result<(), Box<dyn std::error::Error>> {
        let client = reqwest::blocking::Client::builder().timeout(READ_TIMEOUT).build()?;
        let response = client.get(format!("{base_url}/{}", self.repository_path)).send()?.error_for_status()?;
        let style = ProgressStyle::with_template("Fetching the model, once {wide_bar} {bytes}/{total_bytes} {eta}")?;
        let progress = ProgressBar::new(self.size_bytes).with_style(style);
        io::copy(&mut progress.wrap_read(io::Read::take(response, self.size_bytes)), destination)?;
        progress.finish_and_clear();
        Ok(())
    }
}

/// The innermost error identifies the fault, such as a refused connection or an unknown certificate.
fn format_root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), format_root_cause)
}

fn compute_sha256(path: &Path) -> io::Result<String> {
    let mut reader = BufReader::with_capacity(1 << 17, File::open(path)?);
    let mut context = digest::Context::new(&digest::SHA256);
    loop {
        let block = reader.fill_buf()?;
        if block.is_empty() {
            return Ok(hex::encode(context.finish()));
        }
        context.update(block);
        let length = block.len();
        reader.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    const TEST_FILE: PinnedFile = PinnedFile {
        name: "abc.txt",
        repository_path: "nested/abc.txt",
        size_bytes: 3,
        sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
    };

    /// Serves one request and closes the listener, so that a second download fails. Returns the base URL.
    fn serve_one_response(status: &'static str, body: &'static str) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let base_url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        });
        base_url
    }

    #[test]
    fn concurrent_loads_download_once() {
        let (directory, base_url) = (tempfile::tempdir().unwrap(), serve_one_response("200 OK", "abc"));
        thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    assert_eq!(
                        fs::read(TEST_FILE.find_or_download(directory.path(), &base_url).unwrap()).unwrap(),
                        b"abc"
                    )
                });
            }
        });
    }

    #[test]
    fn corrupt_cached_file_is_downloaded_again() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(TEST_FILE.name), "ab").unwrap();
        let path = TEST_FILE.find_or_download(directory.path(), &serve_one_response("200 OK", "abc")).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"abc");
    }

    #[test]
    fn failed_download_reports_its_cause_and_is_not_cached() {
        for (status, cause) in [("200 OK", "wrong SHA-256"), ("404 Not Found", "404")] {
            let directory = tempfile::tempdir().unwrap();
            let message = TEST_FILE
                .find_or_download(directory.path(), &serve_one_response(status, "xyz"))
                .unwrap_err()
                .to_string();
            assert!(message.contains(cause) && message.contains("CORDON_MODEL_DIR"), "{message}");
            assert!(!directory.path().join(TEST_FILE.name).exists());
        }
    }

    #[test]
    fn explicit_directory_is_verified_and_may_use_the_repository_layout() {
        let directory = tempfile::tempdir().unwrap();
        assert!(matches!(TEST_FILE.find_verified(directory.path()), Err(EmbedError::MissingFile(_))));
        fs::create_dir(directory.path().join("nested")).unwrap();
        fs::write(directory.path().join(TEST_FILE.repository_path), "abd").unwrap();
        assert!(matches!(TEST_FILE.find_verified(directory.path()), Err(EmbedError::ChecksumMismatch(_))));
        fs::write(directory.path().join(TEST_FILE.repository_path), "abc").unwrap();
        assert!(TEST_FILE.find_verified(directory.path()).is_ok());
    }
}
