"""Posting to an incoming webhook. Whoever has its URL can post, so no part of it is ever shown."""

import hashlib
import http.client
import json
import re
import ssl
import urllib.error
import urllib.request
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import attrs

from evaluation.errors import InputError

WAIT = 15.0
"""Seconds to connect, and again for an answer."""


def _checked(url: str) -> str:
    url = url.strip()
    with suppress(ValueError):
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        if is_web and parts.username is None and re.fullmatch("[!-~]+", url):
            return url
    raise InputError(
        "The webhook must be an http:// or https:// URL in ASCII, with no spaces or user name."
    )


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Refuses redirects, which would turn the POST into a GET that succeeds and delivers nothing."""

    def redirect_request(self, *response: Any) -> None:
        return None


@attrs.frozen
class Webhook:
    _url: str = attrs.field(converter=_checked, repr=False)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self._url.encode()).hexdigest()

    def post(self, text: str) -> None:
        """Posts the text, and raises `ConnectionError` unless the answer has a 2xx status."""
        body = json.dumps({"text": text, "unfurl_links": False}).encode()
        # Some firewalls turn away the default agent, Python-urllib.
        headers = {"Content-Type": "application/json", "User-Agent": "evaluation"}
        try:
            request = urllib.request.Request(self._url, body, headers)
            urllib.request.build_opener(_NoRedirects).open(request, timeout=WAIT).close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = _cause(error)
        else:
            return
        # Raised out here, it holds no reference to the first error, which may quote the URL.
        raise ConnectionError(
            f"The post to the webhook failed: {cause}. The next call tries again."
        )


def _cause(error: object) -> str:
    """Describes a failure without quoting the server, whose answer may repeat the secret URL."""
    match error:
        case urllib.error.HTTPError():
            error.close()
            redirect = ", a redirect; give the URL that it leads to" * (300 <= error.code < 400)
            return f"it answered with status {error.code}{redirect}"
        case urllib.error.URLError():
            return _cause(error.reason)
        case TimeoutError():
            return f"there was no answer in {WAIT:g} s"
        case ssl.SSLCertVerificationError():
            return "its certificate cannot be verified"
        case OSError(strerror=str(cause)):
            return cause
    return "there was no proper answer"
