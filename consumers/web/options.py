"""The options of the HTTP server."""

from ..options import RUNNING, OptionGroup, option


class HttpOptions(OptionGroup):
    http: str | int | None = option(None, "Serve predictions, metrics and a live page.", "[HOST:]PORT", RUNNING)
    http_no_token: bool = option(False, "Serve other machines and host names with no token.", None, RUNNING)
