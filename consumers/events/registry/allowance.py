"""A few bytes of Avro or Protobuf can stand for any number of values, so the values are counted."""

from ...errors import Rejected

MAX_DEPTH = 32


class Allowance:
    """How many more values the record in hand may unfold into: as many as it may have bytes."""

    def __init__(self, limit: int) -> None:
        self.limit = self.left = limit

    def spend(self, values: int) -> None:
        self.left -= values
        if self.left < 0:
            raise Rejected("too_large", f"the record unfolds into over {self.limit} values")


def too_deep() -> Rejected:
    return Rejected("too_deep", f"nested deeper than {MAX_DEPTH}")
