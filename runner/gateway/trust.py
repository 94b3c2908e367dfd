"""The certificates that a sandbox trusts: the host's own, and the runner's authority where TLS may be opened."""

import functools
import os
import re
import ssl
from pathlib import Path

from runner.base.forks import in_each_child
from runner.guest.layout import CERTIFICATES

_VARIABLES = """SSL_CERT_FILE REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO NODE_EXTRA_CA_CERTS DENO_CERT PIP_CERT
    AWS_CA_BUNDLE HTTPLIB2_CA_CERTS GRPC_DEFAULT_SSL_ROOTS_FILE_PATH CARGO_HTTP_CAINFO"""
ENV = dict.fromkeys(_VARIABLES.split(), CERTIFICATES)


def host_roots() -> str:
    if not (path := ssl.get_default_verify_paths().cafile):  # Python has no file of them on Windows, or on some Macs
        import certifi

        path = certifi.where()
    return _certificates_in(path, os.stat(path).st_mtime_ns)


@functools.lru_cache(4)
def _certificates_in(path: str, _changed: int) -> str:
    """And nothing else, since such a file may hold a key too."""
    found = re.findall(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----", Path(path).read_bytes())
    return "".join(f"{certificate.decode()}\n" for certificate in found)


@functools.lru_cache(4)
def verifying(roots: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=roots or None)
    context.set_alpn_protocols(["http/1.1"])
    return context


in_each_child(verifying, lambda cached: cached.cache_clear())  # a thread of the parent may have had one locked
