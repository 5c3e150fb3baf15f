//! The client's side of TLS, from libpq's settings and files.

use super::server::Mode;
use super::settings::{Settings, invalid};
use super::verifier::{Authorities, Verifier};
use crate::StoreError;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use std::path::Path;
use std::sync::Arc;

pub(super) fn client_config(settings: &Settings, mode: Mode) -> Result<ClientConfig, StoreError> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_protocol_versions(&versions(settings)?)
        .map_err(StoreError::backend)?;
    if mode == Mode::Disable {
        return Ok(builder.with_root_certificates(RootCertStore::empty()).with_no_client_auth());
    }
    let builder =
        builder.dangerous().with_custom_certificate_verifier(verifier(settings, mode, provider)?);
    let mut config = match identity(settings)? {
        Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(|error| {
            invalid("sslcert", &format!("cannot be used with its key: {error}"))
        })?,
        None => builder.with_no_client_auth(),
    };
    config.enable_sni = settings.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true);
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    Ok(config)
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, StoreError> {
    let minor_version = |name| match settings.text(name) {
        Some(_) => {
            settings.choice(name, &[("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)])
        }
        None => Ok(None),
    };
    let lowest = minor_version("ssl_min_protocol_version")?.unwrap_or(2);
    let highest = minor_version("ssl_max_protocol_version")?.unwrap_or(3);
    let mut versions = Vec::new();
    for (minor, version) in [(2, &TLS12), (3, &TLS13)] {
        if (lowest..=highest).contains(&minor) {
            versions.push(version);
        }
    }
    if versions.is_empty() {
        let fault = "must be at least TLSv1.2, and at least the lowest version";
        return Err(invalid("ssl_max_protocol_version", fault));
    }
    Ok(versions)
}

fn verifier(
    settings: &Settings,
    mode: Mode,
    provider: Arc<CryptoProvider>,
) -> Result<Arc<dyn ServerCertVerifier>, StoreError> {
    settings.refuse("sslcrldir", "put the lists in one file, and name that as `sslcrl`")?;
    let needs_file = "it needs a file of authorities as `sslrootcert`";
    if settings.text("sslrootcert") == Some("system") {
        settings.refuse("sslcrl", needs_file)?;
        let system = rustls_platform_verifier::Verifier::new(provider);
        return Ok(Arc::new(system.map_err(StoreError::backend)?));
    }
    let Some(roots) = settings.file("sslrootcert", "root.crt") else {
        if mode >= Mode::VerifyCa {
            let fault = "is needed to verify the server, as there is no ~/.postgresql/root.crt; \
                name a file, or use `sslrootcert=system` with `sslmode=verify-full`";
            return Err(invalid("sslrootcert", fault));
        }
        settings.refuse("sslcrl", needs_file)?;
        return Ok(Arc::new(Verifier::new(None, false, &provider)));
    };
    let revoked = match settings.file("sslcrl", "root.crl") {
        Some(path) => read_all("sslcrl", &path)?,
        None => Vec::new(),
    };
    let authorities = Authorities::new(read_all("sslrootcert", &roots)?, revoked, &provider)?;
    Ok(Arc::new(Verifier::new(Some(authorities), mode == Mode::VerifyFull, &provider)))
}

type Identity = (Vec<CertificateDer<'static>>, PrivateKeyDer<'static>);

/// The certificates and the key with which the client proves who it is.
fn identity(settings: &Settings) -> Result<Option<Identity>, StoreError> {
    if settings.choice("sslcertmode", &[("disable", false), ("allow", true)])? == Some(false) {
        return Ok(None);
    }
    let Some(chain) = settings.file("sslcert", "postgresql.crt") else { return Ok(None) };
    let chain = read_all("sslcert", &chain)?;
    let unusable = || {
        let fault = "must name the client certificate's key, as PEM with no passphrase; \
            `sslcertmode=disable` connects without a certificate";
        invalid("sslkey", fault)
    };
    let path = settings.file("sslkey", "postgresql.key").ok_or_else(unusable)?;
    let key = PrivateKeyDer::from_pem_file(&path).map_err(|_| unusable())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let file = path.metadata().map_err(StoreError::backend)?;
        // A group may read a key that belongs to root.
        let forbidden = if file.uid() == 0 { 0o037 } else { 0o077 };
        if file.mode() & forbidden != 0 {
            return Err(invalid("sslkey", "names a file that others can open; `chmod 600` it"));
        }
    }
    Ok(Some((chain, key)))
}

/// What a PEM file holds of one kind, which must be something.
fn read_all<T: PemObject>(setting: &str, path: &Path) -> Result<Vec<T>, StoreError> {
    let unusable = |why: &dyn std::fmt::Display| {
        invalid(
            setting,
            &format!("must name a PEM file, and `{}` is unusable: {why}", path.display()),
        )
    };
    let items = T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    match items {
        Ok(items) if items.is_empty() => Err(unusable(&"it has nothing of the right kind")),
        Ok(items) => Ok(items),
        Err(error) => Err(unusable(&error)),
    }
}
