//! A URL's `sslmode` and `sslrootcert`, which mean what they do to libpq.

use crate::StoreError;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;
use std::sync::Arc;
use tokio_postgres::Config;
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) fn parse(url: &str) -> Result<(Config, MakeRustlsConnect), StoreError> {
    // A password may hold a `?`.
    let start = url.find('@').filter(|at| !url[..*at].contains("?ssl")).unwrap_or(0);
    let (base, query) = url[start..]
        .split_once('?')
        .map_or((url, ""), |(rest, query)| (&url[..start + rest.len()], query));
    let (own, others): (Vec<_>, Vec<_>) = query
        .split('&')
        .partition(|pair| pair.starts_with("sslmode=") || pair.starts_with("sslrootcert="));
    let given = |name: &str| own.iter().rev().find_map(|pair| pair.strip_prefix(name));
    let invalid = |why: &str| StoreError::Invalid(format!("the PostgreSQL URL {why}"));
    // The parser's message could quote a part of the password.
    let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| {
        invalid("is malformed or has an unknown parameter; write postgres://user:password@host:port/database")
    })?;
    let (mode, roots) = (given("sslmode=").unwrap_or("prefer"), given("sslrootcert="));
    config.ssl_mode(match mode {
        "disable" => SslMode::Disable,
        "prefer" | "allow" if roots.is_none() => SslMode::Prefer,
        "prefer" | "allow" | "require" | "verify-ca" | "verify-full" => SslMode::Require,
        _ => {
            return Err(invalid(
                "needs an `sslmode` of disable, prefer, require, verify-ca or verify-full",
            ));
        }
    });
    if let Some(password) =
        std::env::var("PGPASSWORD").ok().filter(|_| config.get_password().is_none())
    {
        config.password(password);
    }
    let provider = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(StoreError::backend)?;
    let builder = match roots {
        Some(path) if path != "system" => builder.with_root_certificates(read_roots(path)?),
        None if !mode.starts_with("verify") => {
            builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyServer(provider)))
        }
        _ => builder.dangerous().with_custom_certificate_verifier(Arc::new(
            Verifier::new(provider).map_err(StoreError::backend)?,
        )),
    };
    Ok((config, MakeRustlsConnect::new(builder.with_no_client_auth())))
}

fn read_roots(path: &str) -> Result<RootCertStore, StoreError> {
    let (path, mut roots) =
        (percent_encoding::percent_decode_str(path).decode_utf8_lossy(), RootCertStore::empty());
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(&*path).into_iter().flatten().flatten(),
    );
    let none = || {
        StoreError::Invalid(format!(
            "`sslrootcert` must name a file of PEM certificates, and `{path}` is none"
        ))
    };
    Some(roots).filter(|roots| !roots.is_empty()).ok_or_else(none)
}

/// Encrypts, and takes the server for who it says it is.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(
            message,
            certificate,
            signed,
            &self.0.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(
            message,
            certificate,
            signed,
            &self.0.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
