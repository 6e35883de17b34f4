"""X.509 certificates and their keys, as PEM."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from typing import Any, Self

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cutwatch.common.settings import ConfigError

AUTHORITY_DAYS = 3650
# A machine's clock may be behind ours.
BACKDATING = timedelta(days=1)
PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Subject:
    name: str
    hosts: Sequence[str] = ()
    """The names and addresses that it may serve under. A client has none."""


@dataclass(frozen=True, repr=False)
class Pair:
    key: Any
    certificate: x509.Certificate

    @classmethod
    def find(cls, key_pem: bytes, certificates_pem: bytes) -> Self:
        """Raises ValueError unless one of the certificates is the key's."""
        key = serialization.load_pem_private_key(key_pem, None)
        for certificate in x509.load_pem_x509_certificates(certificates_pem):
            if certificate.public_key() == key.public_key():
                return cls(key, certificate)
        raise ValueError("no certificate is the key's")

    @property
    def key_pem(self) -> bytes:
        form, plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        return bytes(self.key.private_bytes(PEM, form, plain))

    @property
    def certificate_pem(self) -> bytes:
        return self.certificate.public_bytes(PEM)

    @property
    def hosts(self) -> list[str]:
        extensions = (extension.value for extension in self.certificate.extensions)
        names = (e for e in extensions if isinstance(e, x509.SubjectAlternativeName))
        return [str(name.value) for each in names for name in each]

    def is_good_for(self, subject: Subject, signer: Pair) -> bool:
        """Whether it has the right signer and hosts, and over a third of its life left."""
        certificate = self.certificate
        try:
            certificate.verify_directly_issued_by(signer.certificate)
        except ValueError, InvalidSignature:
            return False
        start, end = certificate.not_valid_before_utc + BACKDATING, certificate.not_valid_after_utc
        return set(self.hosts) == set(subject.hosts) and end - _now() > (end - start) / 3


def new_authority() -> Pair:
    key = ec.generate_private_key(ec.SECP256R1())
    # Two that are trusted side by side must differ in name.
    name = _name(f"Cutwatch authority {x509.random_serial_number() % 16**8:08x}")
    builder = _builder(name, key, _now() + timedelta(AUTHORITY_DAYS), is_authority=True)
    return Pair(key, builder.issuer_name(name).sign(key, hashes.SHA256()))


def new_leaf(subject: Subject, signer: Pair, days: float) -> Pair:
    key, issuer = ec.generate_private_key(ec.SECP256R1()), signer.certificate
    end = min(_now() + timedelta(days), issuer.not_valid_after_utc)
    builder = _builder(_name(subject.name), key, end, is_authority=False)
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
    if subject.hosts:
        uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
        builder = builder.add_extension(
            x509.SubjectAlternativeName(map(_host, subject.hosts)), False
        )
    signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.key.public_key())
    builder = builder.add_extension(x509.ExtendedKeyUsage(uses), False).add_extension(
        signed_by, False
    )
    return Pair(key, builder.issuer_name(issuer.subject).sign(signer.key, hashes.SHA256()))


def canonical_host(host: str) -> str:
    return str(_host(host).value)


def _builder(
    name: x509.Name, key: Any, end: datetime, is_authority: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(_now() - BACKDATING)
        .not_valid_after(end)
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
    )


def _host(host: str) -> x509.IPAddress | x509.DNSName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        if not re.fullmatch(r"(\*\.)?[\w.-]+", host, re.ASCII):
            raise ConfigError(f"{host} must be a host's name or address, with no port.") from None
        return x509.DNSName(host.lower())


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _now() -> datetime:
    return datetime.now(UTC)
