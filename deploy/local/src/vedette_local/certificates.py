"""A certificate for the services, from an authority that belongs to one folder.

The authority is kept, so clients trust it once. The certificate is made anew at each start,
because the machine's names may have changed. Its key is kept, because installers pin it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from vedette_client import install_line
from vedette_local.errors import LocalError
from vedette_local.files import write_private

AUTHORITY_DAYS = 3650
CERTIFICATE_DAYS = 820  # Apple's clients refuse more than 825.


@dataclass(frozen=True)
class Certificate:
    file: Path
    key_file: Path
    authority_file: Path


def files_in(folder: Path) -> Certificate:
    return Certificate(folder / "server.pem", folder / "server.key", folder / "ca.pem")


def issue(folder: Path, names: Sequence[str]) -> Certificate:
    folder.mkdir(mode=0o700, exist_ok=True)
    files = files_in(folder)
    authority, authority_key = _authority(files.authority_file)
    key = _kept_key(files.key_file) or ec.generate_private_key(ec.SECP256R1())
    certificate = (
        _draft("Vedette", key, CERTIFICATE_DAYS, is_authority=False)
        .issuer_name(authority.subject)
        .add_extension(x509.SubjectAlternativeName(map(_general_name, names)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key()),
            critical=False,
        )
        .sign(authority_key, hashes.SHA256())
    )
    _save(certificate, key, files.file)
    return files


def trust(files: Certificate) -> dict[str, str]:
    """What the console puts in an installer, so that a new host trusts this certificate."""
    served = x509.load_pem_x509_certificate(files.file.read_bytes())
    if not files.authority_file.exists():
        return {}
    if served.issuer != x509.load_pem_x509_certificate(files.authority_file.read_bytes()).subject:
        return {}  # the operator has put her own certificate in its place
    authority = install_line.authority_in(str(files.authority_file))
    return {"authority": authority, "pin": install_line.pin_of(served.public_key())}


def names_in(file: Path) -> list[str]:
    try:
        extensions = x509.load_pem_x509_certificate(file.read_bytes()).extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    except ValueError as error:
        raise LocalError(f"{file} is not a certificate in PEM form.") from error
    return [str(name.value) for name in names if isinstance(name, x509.DNSName | x509.IPAddress)]


def _kept_key(file: Path) -> ec.EllipticCurvePrivateKey | None:
    try:
        key = serialization.load_pem_private_key(file.read_bytes(), None)
    except (FileNotFoundError, ValueError, TypeError):
        return None
    return key if isinstance(key, ec.EllipticCurvePrivateKey) else None


def _authority(file: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    if file.exists() and file.with_suffix(".key").exists():
        kept = x509.load_pem_x509_certificate(file.read_bytes())
        kept_key = serialization.load_pem_private_key(file.with_suffix(".key").read_bytes(), None)
        valid = kept.not_valid_after_utc > datetime.now(UTC)
        if valid and isinstance(kept_key, ec.EllipticCurvePrivateKey):
            return kept, kept_key
    key = ec.generate_private_key(ec.SECP256R1())
    name = "Vedette local authority"
    authority = (
        _draft(name, key, AUTHORITY_DAYS, is_authority=True)
        .issuer_name(_name(name))
        .sign(key, hashes.SHA256())
    )
    _save(authority, key, file)
    return authority, key


def _draft(
    name: str, key: ec.EllipticCurvePrivateKey, days: int, *, is_authority: bool
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # A client's clock may be behind.
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _save(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey, file: Path) -> None:
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_private(file.with_suffix(".key"), secret.decode())
    write_private(file, certificate.public_bytes(pem).decode())
