"""A certificate authority that lives in this process's memory for a few hours, and that only sandboxes trust."""

import functools
import os
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from runner.base.forks import in_each_child, no_fork
from runner.base.temporary import temporary_folder

RENEW_SECONDS = 6 * 3600
_VALID_FOR = timedelta(days=1)
_CLOCK_SKEW = timedelta(hours=1)  # a sandbox may be on another machine
_PEM = serialization.Encoding.PEM
_renewing = threading.Lock()


def current_authority() -> "Authority":
    with no_fork, _renewing:
        return _authority_for(time.time() // RENEW_SECONDS)


@functools.lru_cache(1)
def _authority_for(_period: float) -> "Authority":
    return Authority()


in_each_child(_authority_for, lambda cached: cached.cache_clear())  # a key and TLS contexts of its own


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name(f"Skill Runner {os.urandom(4).hex()}")
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        extensions = [(x509.BasicConstraints(True, 0), True), (signs_certificates, True)]
        self.certificate = self._issue(self._name, self._key, extensions).decode()
        self.posing_as = functools.lru_cache(256)(self._posing_as)

    def _posing_as(self, host: str) -> ssl.SSLContext:
        key, password = ec.generate_private_key(ec.SECP256R1()), os.urandom(16).hex().encode()
        extensions = [
            (x509.SubjectAlternativeName([x509.DNSName(host)]), False),
            (x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False),
        ]
        locked = serialization.BestAvailableEncryption(password)
        pem = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, locked)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with temporary_folder() as folder:  # ssl loads a key from nothing but a file
            Path(folder, "pem").write_bytes(pem + self._issue(_name(host[-64:]), key, extensions))
            context.load_cert_chain(Path(folder, "pem"), password=password)
        return context

    def _issue(
        self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, extensions: list[tuple[x509.ExtensionType, bool]]
    ) -> bytes:
        now, public = datetime.now(UTC), key.public_key()
        builder = x509.CertificateBuilder(self._name, subject, public, x509.random_serial_number())
        builder = builder.not_valid_before(now - _CLOCK_SKEW).not_valid_after(now + _VALID_FOR)
        for extension, is_critical in [*extensions, (x509.SubjectKeyIdentifier.from_public_key(public), False)]:
            builder = builder.add_extension(extension, is_critical)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])
