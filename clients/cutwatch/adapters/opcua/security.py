"""Certificates. OPC UA wants RSA keys and an application's URI, so the gateway's do not serve."""

from collections.abc import Sequence
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from asyncua import ua
from asyncua.crypto import cert_gen, security_policies
from asyncua.crypto.permission_rules import User, UserRole
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from cutwatch.adapters.opcua.settings import OpcUaClient, Security
from cutwatch.common.settings import ConfigError, read_file

CERTIFICATE, KEY = "certificate.der", "key.pem"
MODES = {
    "sign": ua.MessageSecurityMode.Sign,
    "sign-and-encrypt": ua.MessageSecurityMode.SignAndEncrypt,
}


def new_identity(name: str, hosts: Sequence[str], days: int) -> dict[str, bytes]:
    """The files of a self-signed certificate, for a client and a server."""
    key = cert_gen.generate_private_key()
    names: list[x509.GeneralName] = [x509.UniformResourceIdentifier(f"urn:cutwatch:{name}")]
    for host in hosts:
        try:
            names.append(x509.IPAddress(ip_address(host)))
        except ValueError:
            names.append(x509.DNSName(host))
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    subject = {"organizationName": "Cutwatch"}
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, name, subject, names, uses, days
    )
    return {
        CERTIFICATE: certificate.public_bytes(Encoding.DER),
        KEY: cert_gen.dump_private_key_as_pem(key),
    }


def read_certificate(path: Path) -> x509.Certificate:
    data = read_file(path)
    try:
        is_pem = b"-----BEGIN" in data
        return (x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate)(data)
    except ValueError:
        raise ConfigError(f"{path} is not a certificate, in DER or PEM.") from None


class Identity:
    def __init__(self, folder: Path) -> None:
        self.certificate = read_certificate(folder / CERTIFICATE)
        try:
            self.key: Any = load_pem_private_key(read_file(folder / KEY), None)
            names = self.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
            self.uri: str = names.value.get_values_for_type(x509.UniformResourceIdentifier)[0]
        except ValueError, TypeError, IndexError, x509.ExtensionNotFound:
            raise ConfigError(
                f"{folder} needs a {CERTIFICATE} with a URI, and a {KEY} with no password."
            ) from None


def secure(client: Any, settings: OpcUaClient) -> None:
    """Only the one server certificate that the config names is trusted."""
    if settings.user:
        client.set_user(settings.user)
        client.set_password(settings.secret or "")
    if settings.security == "none" or not (settings.identity and settings.server_certificate):
        return
    ours, theirs = Identity(settings.identity), read_certificate(settings.server_certificate)
    policy = getattr(security_policies, f"SecurityPolicy{settings.policy}")
    client.application_uri = ours.uri
    client.security_policy = policy(theirs, ours.certificate, ours.key, MODES[settings.security])
    client.uaclient.set_security(client.security_policy)


def server_policies(security: Security) -> list[ua.SecurityPolicyType]:
    endings = {
        "none": ("NoSecurity",),
        "sign": ("_Sign", "Encrypt"),
        "sign-and-encrypt": ("Encrypt",),
    }
    broken = ("Basic128", "Basic256_")
    return [
        policy
        for policy in ua.SecurityPolicyType
        if policy.name.endswith(endings[security]) and not policy.name.startswith(broken)
    ]


class Doorman:
    """Lets in the clients whose channel has one of these certificates or, with none, anyone."""

    def __init__(self, certificates: Sequence[Path]) -> None:
        self._trusted = [read_certificate(path).public_bytes(Encoding.DER) for path in certificates]

    def get_user(
        self,
        iserver: Any,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        is_known = any((certificate or b"").startswith(known) for known in self._trusted)
        return User(role=UserRole.User) if is_known or not self._trusted else None
