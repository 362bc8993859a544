"""`-X` for kafka-python, which checks no types and leaves it to its caller to keep timeouts consistent."""

from collections.abc import Callable, Mapping
from typing import Any

import kafka
from kafka.net.sasl.oauth import AbstractTokenProvider

from ...errors import UsageError
from .. import ports
from ..settings import checked

_CLIENTS = (kafka.KafkaAdminClient, kafka.KafkaConsumer, kafka.KafkaProducer)
_TOKEN_PROVIDER = "sasl_oauth_token_provider"


class _TokenFunction(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, function: Callable[[], str]) -> None:
        self._function = function

    def token(self) -> str:
        return self._function()


def typed(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _typed(name, value) for name, value in checked(settings, _TOKEN_PROVIDER).items()}


def _typed(name: str, value: Any) -> Any:
    defaults = [kind.DEFAULT_CONFIG[name] for kind in _CLIENTS if name in kind.DEFAULT_CONFIG]
    if not defaults:
        raise UsageError(f"-X {name}: kafka-python has no such setting (its names have underscores)")
    if name == _TOKEN_PROVIDER:
        return _token_provider(value)
    if not isinstance(value, str) or value == "all":
        return value
    try:
        if isinstance(defaults[0], bool):
            return {"true": True, "false": False}[value.lower()]
        return int(value) if isinstance(defaults[0], int | float) or name.endswith("_bytes") else value
    except (KeyError, ValueError):
        raise UsageError(
            f"-X {name} must be {'true or false' if isinstance(defaults[0], bool) else 'a whole number'}"
        ) from None


def _token_provider(given: Any) -> Any:
    try:
        provider = given() if isinstance(given, type) else given
    except Exception as error:
        raise UsageError(f"-X {_TOKEN_PROVIDER}: {type(error).__name__}: {error}") from None
    if isinstance(provider, AbstractTokenProvider):
        return provider
    if not callable(function := getattr(provider, "token", provider)):
        raise UsageError(f"-X {_TOKEN_PROVIDER} must name a token provider, or a function that returns a token")
    return _TokenFunction(function)


def producer_timeouts(settings: Mapping[str, Any]) -> dict[str, int]:
    """A delivery must outlast a request and the lingering before it, so ours give way to the user's."""
    linger = settings.get("linger_ms", ports.LINGER_MS)
    delivery = settings.get("delivery_timeout_ms", ports.DELIVERY_SECONDS * 1000 + linger)
    request = settings.get("request_timeout_ms", max(min(30_000, delivery - linger), 1))
    return {
        "linger_ms": linger,
        "request_timeout_ms": request,
        "delivery_timeout_ms": max(delivery, request + linger),
    }
