"""One reading of REDIS_URL for every client. redis-py takes the address as it is, and Celery needs it translated."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, quote, urlsplit

from redis.connection import parse_url

OPTIONS = {"db", "username", "password"}
TLS_FILES = {"ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile"}
# redis-py's defaults. An address may repeat them, but not turn them off.
VERIFYING = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}


@dataclass(frozen=True)
class CeleryBroker:
    url: str
    use_ssl: dict[str, Any] | None

    @classmethod
    def from_redis_url(cls, url: str) -> Self:
        """Raises a ValueError for anything that Celery and redis-py would not both follow."""
        parts, given = urlsplit(url), parse_url(url)  # type: ignore[no-untyped-call]
        allowed = OPTIONS | ({*TLS_FILES, *VERIFYING} if parts.scheme == "rediss" else set())
        if parts.fragment or parse_qs(parts.query, keep_blank_values=True).keys() - allowed:
            raise ValueError
        if (db := given.get("db", 0)) < 0:
            raise ValueError
        login = ":".join(quote(given.get(name, ""), safe="") for name in ("username", "password")) + "@"
        if parts.scheme == "unix":
            if "path" not in given:
                raise ValueError
            return cls(f"redis+socket://{login}{quote(given['path'])}?virtual_host={db}", None)
        # redis-py would take a path that is no number for database 0.
        if parts.path.strip("/") and "db" not in given:
            raise ValueError
        address = f"{parts.scheme}://{login}{parts.netloc.rpartition('@')[2]}/{db}"
        return cls(address, _tls_options(given) if parts.scheme == "rediss" else None)


def _tls_options(given: dict[str, Any]) -> dict[str, Any]:
    files = {name: given[name] for name in TLS_FILES & given.keys()}
    # The site's processes start in different folders.
    if not all(Path(file).is_absolute() and Path(file).exists() for file in files.values()):
        raise ValueError
    if any(given.get(name, value) != value for name, value in VERIFYING.items()):
        raise ValueError
    # Without options of its own, Celery would accept any certificate.
    return files | VERIFYING | {"ssl_cert_reqs": ssl.CERT_REQUIRED}
