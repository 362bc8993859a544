"""Who may use the server."""

import base64
import dataclasses
import ipaddress
import re
import secrets
from collections.abc import Mapping

from starlette.exceptions import HTTPException

TOKEN_VARIABLE = "STREAMNB_HTTP_TOKEN"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclasses.dataclass(frozen=True)
class Access:
    token: str | None
    any_host: bool  # with no token: whether to answer under any name, and not only as this machine's loopback

    def check(self, headers: Mapping[str, str]) -> None:
        """With no token, any page in the user's browser could call us.

        It then names its own site as the `Origin` or, if it has pointed that name at this machine, as the `Host`.
        """
        if self.token:
            if not secrets.compare_digest(_offered_token(headers), self.token.encode()):
                raise HTTPException(401, "a token is needed", {"WWW-Authenticate": 'Basic realm="streamnb"'})
            return
        host = headers.get("host", "localhost").lower()
        if not self.any_host and not is_loopback(re.sub(r":\d*$", "", host)):
            remedy = f"set {TOKEN_VARIABLE}, or pass --http-no-token"
            raise HTTPException(403, f"the Host is not localhost or a loopback address: {remedy}")
        _check_origin(headers)

    def check_write(self, headers: Mapping[str, str], has_body: bool = True) -> None:
        """A browser that has been given the token may add it to a request from any site's page."""
        self.check(headers)
        # The browser's own word holds behind a proxy that changes the Host too.
        if (site := headers.get("sec-fetch-site")) is None:
            _check_origin(headers)
        elif site not in ("same-origin", "none"):
            raise HTTPException(403, "the request is from another site's page")
        content_type = headers.get("content-type", "" if has_body else "application/json")
        if content_type.partition(";")[0].strip().lower() != "application/json":
            raise HTTPException(415, "the Content-Type must be application/json")


def _check_origin(headers: Mapping[str, str]) -> None:
    """Either scheme will do, since a proxy may have added TLS."""
    if "origin" in headers:
        host = headers.get("host", "localhost").lower()
        if headers["origin"].lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "the Origin is another site than the Host")


def _offered_token(headers: Mapping[str, str]) -> bytes:
    """A bearer token, or the password of basic authentication, which is what a browser can send."""
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
    return credentials.encode("latin-1") if scheme.lower() == "bearer" else b""
