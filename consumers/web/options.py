"""The options of the HTTP server."""

import dataclasses

from ..options import RUNNING, OptionGroup, option


@dataclasses.dataclass(frozen=True, kw_only=True)
class HttpOptions(OptionGroup):
    http: str | int | None = option(None, "Serve predictions, metrics and a live page.", "[HOST:]PORT", RUNNING)
    http_no_token: bool = option(False, "Serve other machines and host names with no token.", None, RUNNING)
