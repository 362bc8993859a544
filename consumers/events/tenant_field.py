"""What a record says of its tenant."""

from streamnb import InvalidSample
from streamnb._hosting import quote, tenant_name

from ..errors import Rejected
from .decoding import Event
from .reserved_fields import peek, take

_FORGET = "streamnb.forget"


def tenant_in(body: Event, path: str) -> str | None:
    """The field stays, since the model reads it too."""
    try:
        return tenant_name(peek(body, path))
    except InvalidSample as error:
        raise Rejected("invalid_sample", f"{quote(path)}: {error}") from None


def lacks_tenant(path: str) -> InvalidSample:
    return InvalidSample(f"an event with no tenant at {quote(path)} cannot be learnt")


def asks_to_forget(body: Event, tenant: str | None, is_allowed: bool) -> bool:
    """A schema gives the field to every event, as null or false."""
    value = take(body, _FORGET)
    if value is None or value is False:
        return False
    if not is_allowed:
        problem = "is taken only by consume --allow-forget; serve --learn has DELETE /tenants/NAME"
    elif value is not True:
        problem = f"must be true or false, not {quote(value)}"
    elif tenant is None:
        problem = "needs the tenant field"
    else:
        return True
    raise Rejected("invalid_sample", f"{_FORGET} {problem}")
