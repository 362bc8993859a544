"""Failures that reach the user as one short message."""


class ConsumerError(Exception):
    """The consumer cannot go on. The last checkpoint is intact."""


class UsageError(ConsumerError, ValueError):
    """A wrong call or unreadable input: exit status 2."""


class Interruption(ConsumerError):
    """Trouble that may pass, such as an outage. The daemon goes back to its last checkpoint."""


class DecoderUnavailable(Exception):
    """Raised by a decoder that cannot work just now. The record is not rejected, but tried again."""


class Rejected(Exception):
    """One record or row that cannot be used. `cause` is one of `CAUSES`, so metrics stay bounded."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail


CAUSES = (
    "null_value",
    "too_large",
    "too_deep",
    "bad_utf8",
    "not_json",
    "not_an_object",
    "schema_registry",
    "bad_payload",
    "bad_envelope",
    "decoder_failed",
    "bad_row",
    "bad_label",
    "bad_time",
    "bad_id",
    "invalid_sample",
)
