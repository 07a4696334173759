"""Where the demo keeps its results, and the commands that show them."""

import os
import shlex
import shutil
import sysconfig
from pathlib import Path
from urllib.parse import quote

import attrs
from pymongo.uri_parser import parse_uri

from evaluation.model.masking import masked_text
from evaluation.store.target import Target
from machine import folders

_DATABASE = "evaluation_demo"


def demo_folder() -> Path:
    return folders.cache() / "demo"


def demo_target(uri: str | None) -> Target:
    """Never the user's own: a local server of its own, or its own database on theirs."""
    if not uri:
        return Target(demo_folder())
    return attrs.evolve(Target.of(uri, demo_folder()), database=_DATABASE)


def demo_command(arguments: str, uri: str | None = None) -> str:
    """The shell line that runs `evaluation ARGUMENTS` on the demo's database, with secrets masked.

    `uri` is the one that the demo was given, if any.
    """
    if uri:
        return f"{program()} {arguments} --uri {shlex.quote(masked_text(_demo_uri(uri)))}"
    # The user's own URI, if they have set one, would win over the demo's folder.
    clear_uri = "EVALUATION_URI= " if "EVALUATION_URI" in os.environ else ""
    return f"{clear_uri}EVALUATION_HOME={shlex.quote(str(demo_folder()))} {program()} {arguments}"


def program() -> str:
    """What to type to run this installation, whose virtual environment may not be activated."""
    installed = Path(sysconfig.get_path("scripts"), "evaluation")
    on_path = shutil.which("evaluation")
    if not installed.exists() or (on_path and installed.samefile(on_path)):
        return "evaluation"
    return shlex.quote(str(installed))


def _demo_uri(uri: str) -> str:
    """The same server and login, with the demo's database."""
    scheme, _, rest = uri.strip().partition("://")
    address, _, query = rest.partition("?")
    parts = parse_uri(uri.strip())
    options = parts["options"]
    # A user is looked up in the database that the URI names, so the original one must be stated.
    is_database_user = parts["username"] and options.get("authMechanism", "SCRAM").startswith(
        "SCRAM"
    )
    if is_database_user and "authSource" not in options:
        separator = "" if not query else ";" if ";" in query else "&"
        query += f"{separator}authSource={quote(parts['database'] or 'admin')}"
    return f"{scheme}://{address.partition('/')[0]}/{_DATABASE}?{query}".removesuffix("?")
