"""Which database is meant. Only `uri` holds credentials, and it is never shown or written."""

import hashlib
import os
import re
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import attrs
from pymongo.errors import PyMongoError
from pymongo.uri_parser import parse_uri

from evaluation.errors import InputError
from machine import folders

DEFAULT_DATABASE = "evaluation"
_SRV = "mongodb+srv://"
_SRV_OPTION = re.compile(r"srv(?:MaxHosts|ServiceName|AllowedHostsSuffix)=[^@]*", re.IGNORECASE)
_SRV_SERVICE = re.compile(r"[?&;]srvServiceName=([^&;]+)", re.IGNORECASE)
_SWITCHED_OFF = re.compile(r"(?:directConnection|loadBalanced)=false", re.IGNORECASE)


@attrs.frozen
class Target:
    home: Path
    database: str = DEFAULT_DATABASE
    hosts: tuple[str, ...] = ()
    """Empty for the private local server."""
    uri: str | None = attrs.field(default=None, repr=False)

    @classmethod
    def of(cls, uri: str | None = None, home: Path | None = None) -> Self:
        home = home or folders.home()
        uri = (uri or os.environ.get("EVALUATION_URI") or "").strip()
        if not uri:
            return cls(home)
        try:
            parts = parse_uri(_plain(uri), validate=False)
            if "@" in (parts["database"] or "") + "".join(parts["options"]):
                raise ValueError
        except (PyMongoError, ValueError) as error:
            # The parser quotes what it stumbled on, which may be part of a password.
            cause = "" if "@" in uri or "password" in uri.lower() else f" ({error})"
            raise InputError(
                f"The URI is not valid{cause}. Its form is mongodb://USER:PASSWORD@HOST:PORT/"
                "DATABASE, with any of :/?#@% in the user or password percent-encoded."
            ) from None
        return cls(home, parts["database"] or DEFAULT_DATABASE, host_names(parts["nodelist"]), uri)

    @property
    def is_local(self) -> bool:
        return not self.hosts

    def __str__(self) -> str:
        if self.is_local:
            return f"the local database in {self.home}"
        return f"mongodb://{','.join(self.hosts)}/{self.database}"

    @property
    def identity(self) -> str:
        """A hash that identifies the database, and names its outbox and cache folders.

        It does not depend on the password, or on options that do not affect which server is used.
        """
        # Nodes share a home folder, and "localhost" is another server on each of them.
        on_this_host = any(
            host.startswith(("localhost", "127.", "::1", "/")) for host in self.hosts
        )
        parts = [*self.hosts, self.database, socket.gethostname() if on_this_host else ""]
        # One name in DNS may lead to a different cluster for each service.
        parts += [name for name in _SRV_SERVICE.findall(self.uri or "") if name != "mongodb"]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _plain(uri: str) -> str:
    """The URI in a form that can be parsed without DNS. The client checks the options left out."""
    address, _, query = uri.partition("?")
    separator = "&" if "&" in query else ";"
    # Without validation the parser takes the text "false" for true, and then sees conflicts.
    options = [o for o in query.split(separator) if not _SWITCHED_OFF.fullmatch(o)]
    if address.startswith(_SRV):
        address = address.replace(_SRV, "mongodb://", 1)
        options = [option for option in options if not _SRV_OPTION.fullmatch(option)]
    return f"{address}?{separator.join(options)}"


def host_names(addresses: Iterable[tuple[str, int | None]]) -> tuple[str, ...]:
    return tuple(sorted(f"{host}:{port}" if port else host for host, port in addresses))
