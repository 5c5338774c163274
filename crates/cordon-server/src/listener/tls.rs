//! The listener's TLS certificate and key, which can be reloaded at run time.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::aws_lc_rs,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

#[derive(Clone)]
pub struct TlsConfig {
    certificate_file: PathBuf,
    key_file: PathBuf,
    acceptor: Arc<Mutex<TlsAcceptor>>,
}

/// PEM parser errors are omitted, because they can quote a line of the private key.
#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error("cannot read {}: {cause}", path.display())]
    ReadFile { path: PathBuf, cause: std::io::Error },
    #[error("{} contains no certificate in PEM format", .0.display())]
    NoCertificate(PathBuf),
    #[error("{} contains no unencrypted private key in PEM format", .0.display())]
    NoKey(PathBuf),
    #[error("the TLS certificate and key cannot be used together: {0}")]
    InvalidKeyPair(tokio_rustls::rustls::Error),
}

impl TlsConfig {
    /// Loads a PEM certificate chain (leaf first) from `certificate_file`, and its PEM private key from `key_file`.
    pub fn load(certificate_file: &Path, key_file: &Path) -> Result<Self, TlsError> {
        let acceptor = Arc::new(Mutex::new(load_acceptor(certificate_file, key_file)?));
        Ok(Self { certificate_file: certificate_file.to_owned(), key_file: key_file.to_owned(), acceptor })
    }

    /// Reloads both files for new connections. On error, the current certificate stays in use.
    pub fn reload(&self) -> Result<(), TlsError> {
        let new_acceptor = load_acceptor(&self.certificate_file, &self.key_file)?;
        *self.acceptor.lock().unwrap_or_else(PoisonError::into_inner) = new_acceptor;
        Ok(())
    }

    pub(super) fn acceptor(&self) -> TlsAcceptor {
        self.acceptor.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn load_acceptor(certificate_file: &Path, key_file: &Path) -> Result<TlsAcceptor, TlsError> {
    let read_file =
        |path: &Path| std::fs::read(path).map_err(|cause| TlsError::ReadFile { path: path.to_owned(), cause });
    let chain: Option<Vec<_>> = CertificateDer::pem_slice_iter(&read_file(certificate_file)?).map(Result::ok).collect();
    let chain =
        chain.filter(|chain| !chain.is_empty()).ok_or_else(|| TlsError::NoCertificate(certificate_file.to_owned()))?;
    let key = PrivateKeyDer::from_pem_slice(&read_file(key_file)?).map_err(|_| TlsError::NoKey(key_file.to_owned()))?;
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(TlsError::InvalidKeyPair)?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
