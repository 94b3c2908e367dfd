"""Where the operator gets packages from: pip's settings and uv's, of which uv's win.

uv is told all of it and reads no file itself, because it would also take one from any folder above its own.
"""

import configparser
import math
import os
import re
import sys
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from platformdirs import site_config_dir, user_config_dir

from runner.base.paths import absolute
from runner.packages.failures import host_problem

# Any other could change what is installed, or where.
_UV_VARIABLES = re.compile(r"UV_(HTTP_\w+|CONCURRENT_\w+|CREDENTIALS_DIR)")


class Settings(NamedTuple):
    default_index: str | None
    """None leaves it to uv and unearth."""
    indexes: tuple[str, ...]
    """Asked before the default one."""
    first_index_only: bool
    """The first index that knows a name is the only one for it, so that a public one cannot stand in."""
    find_links: tuple[str, ...]
    no_index: bool
    offline: bool
    trusted_hosts: tuple[str, ...]
    environment: dict[str, str]
    """For uv: all of the above, with proxies and certificates. Unlike arguments, other users cannot read it."""


def operator_settings() -> Settings:
    try:
        return _merged(_pip_options(), _uv_options())
    except (OSError, ValueError, TypeError, KeyError, AttributeError, configparser.Error) as error:
        # Its text may quote a line that holds a password.
        raise host_problem(f"pip.conf or uv.toml cannot be read ({type(error).__name__}).") from None


def _merged(pip: dict[str, str], uv: dict[str, Any]) -> Settings:
    def option(variable: str, uv_key: str) -> Any:
        return os.environ.get(variable) or uv.get(uv_key)

    def several(variable: str, uv_key: str, pip_key: str, separator: str | None = None) -> list[str]:
        given = filter(None, os.environ.get(variable, "").split(separator))
        return [*given, *uv.get(uv_key, []), *pip.get(pip_key, "").split()]

    tables = [table for table in uv.get("index", []) if table.get("default") or not table.get("explicit")]
    listed = [(f"{table['name']}={table['url']}" if "name" in table else table["url"], table) for table in tables]
    flat = [index for index, table in listed if table.get("format") == "flat"]
    defaults = [
        os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL"),
        *(index for index, table in listed if table.get("default") and index not in flat),
        uv.get("index-url"),
        pip.get("index-url"),
    ]
    default = _locations(list(filter(None, defaults))[:1], strict=True)
    indexes = _locations(
        [
            *os.environ.get("UV_INDEX", "").split(),
            *(index for index, table in listed if not table.get("default") and index not in flat),
            *several("UV_EXTRA_INDEX_URL", "extra-index-url", "extra-index-url"),
        ]
    )
    links = _locations([*several("UV_FIND_LINKS", "find-links", "find-links", ","), *flat])
    trusted = several("UV_INSECURE_HOST", "allow-insecure-host", "trusted-host")
    offline = _yes(option("UV_OFFLINE", "offline"))
    system_certs = _yes(option("UV_SYSTEM_CERTS", "system-certs") or option("UV_NATIVE_TLS", "native-tls"))
    # pip's users expect a version that one index lacks to come from the next. uv's do not.
    usual = "unsafe-first-match" if "extra-index-url" in pip else "first-index"
    strategy = option("UV_INDEX_STRATEGY", "index-strategy") or usual
    told = {
        "UV_DEFAULT_INDEX": "".join(default),
        "UV_INDEX": " ".join(indexes),
        "UV_FIND_LINKS": ",".join(links),
        "UV_INSECURE_HOST": " ".join(trusted),
        "UV_INDEX_STRATEGY": strategy,
        "UV_KEYRING_PROVIDER": option("UV_KEYRING_PROVIDER", "keyring-provider"),
        "UV_HTTP_TIMEOUT": os.environ.get("UV_HTTP_TIMEOUT")
        or _seconds(pip.get("timeout") or pip.get("default-timeout")),
        "UV_OFFLINE": offline and "1",
        "UV_SYSTEM_CERTS": system_certs and "1",
        "UV_NATIVE_TLS": system_certs and "1",  # its name in older releases
        "SSL_CERT_FILE": _file(
            pip.get("cert") or os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE")
        ),
        "SSL_CLIENT_CERT": _file(os.environ.get("SSL_CLIENT_CERT") or pip.get("client-cert")),
    }
    proxies = {
        "http_proxy": uv.get("http-proxy") or pip.get("proxy"),
        "https_proxy": uv.get("https-proxy") or pip.get("proxy"),
    }
    for name, value in (proxies | {"no_proxy": ",".join(uv.get("no-proxy", []))}).items():
        told[name] = told[name.upper()] = value
    inherited = {
        name: value
        for name, value in os.environ.items()
        if _UV_VARIABLES.fullmatch(name) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_"))
    }
    return Settings(
        default_index=default[0] if default else None,
        indexes=indexes,
        first_index_only=strategy == "first-index",
        find_links=links,
        no_index=_yes(uv.get("no-index") or pip.get("no-index")),
        offline=offline,
        trusted_hosts=tuple(trusted),
        environment=inherited | {name: value for name, value in told.items() if value},
    )


def _yes(value: object) -> bool:
    return str(value).lower() in ("1", "true", "yes", "on", "y", "t")


def _seconds(text: str | None) -> str | None:
    return str(math.ceil(float(text))) if text else None


def _file(path: str | None) -> str | None:
    return absolute(path) if path else None


def _locations(given: Iterable[str], strict: bool = False) -> tuple[str, ...]:
    """As URLs. A missing folder is skipped, as by pip, and so is a relative one, which would lie in the workspace."""
    urls = []
    for text in given:
        name, location = found.groups() if (found := re.fullmatch(r"([\w.-]+)=(.+)", text)) else ("", text)
        if "://" in location:
            urls.append(_with_login(name, location))
        elif (path := Path(location).expanduser()).is_absolute() and path.exists():
            urls.append(path.as_uri())
        elif strict:  # or the public index would quietly take its place
            raise host_problem("The index in pip's or uv's settings is neither a URL nor a folder's absolute path.")
    return tuple(dict.fromkeys(urls))


def _with_login(name: str, url: str) -> str:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
    user, password = (quote(os.environ.get(f"{prefix}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    return re.sub(r"://([^/]*@)?", f"://{user}:{password}@", url, count=1) if name and (user or password) else url


def _pip_options() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    parser.read(_pip_files(), "utf-8-sig")
    options = [item for section in ("global", "install") if section in parser for item in parser[section].items()]
    options += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {key.lower().replace("_", "-").removeprefix("--"): value for key, value in options if value}


def _pip_files() -> list[Path]:
    """In pip's order: each overrides those before it."""
    named = os.environ.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return []
    windows = sys.platform == "win32"
    system = [*site_config_dir("pip", False, multipath=True).split(os.pathsep), *([] if windows else ["/etc"])]
    user = ["~/pip" if windows else "~/.pip", user_config_dir("pip", False, roaming=True)]
    if sys.platform == "darwin":
        user.insert(1, "~/.config/pip")
    folders = [*system, *([] if os.path.exists(named) else user), sys.prefix]
    files = [Path(os.path.expanduser(folder), "pip.ini" if windows else "pip.conf") for folder in folders]
    return [*files, Path(named)] if named else files


def _uv_options() -> dict[str, Any]:
    options: dict[str, Any] = {}
    for path in _uv_files():
        file = tomllib.loads(path.read_text("utf-8-sig"))
        for key, value in [*file.items(), *file.get("pip", {}).items()]:
            options[key] = value + options.get(key, []) if isinstance(value, list) else value
    return options


def _uv_files() -> list[Path]:
    """The system's, then the user's."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        return [Path(named)]
    if _yes(os.environ.get("UV_NO_CONFIG")):
        return []
    if sys.platform == "win32":
        system, user = [os.environ.get("PROGRAMDATA", "")], os.environ.get("APPDATA", "")
    else:
        system = [*(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")

    def first(folders: list[str]) -> list[Path]:
        paths = (Path(folder, "uv", "uv.toml") for folder in folders)
        return [path for path in paths if path.is_absolute() and os.path.isfile(path)][:1]

    return first(system) + first([user])
