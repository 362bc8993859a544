"""When a file's labels come."""

import re

from ..engine.options import WaitOptions
from ..options import LABELS, option, refuse, seconds


class BacktestOptions(WaitOptions):
    label_delay: str | None = option(None, "Hold each label back: 200 rows, or 1h of time.", "SPAN", LABELS)

    def __post_init__(self) -> None:
        super().__post_init__()
        wait = self.label_settings().wait
        refuse(
            *((not wait, f"{flag} needs --label-wait") for flag in self.flags_that_need_a_wait()),
            (
                0 < wait < (self.delay_seconds or 0),
                "--label-delay is longer than --label-wait, so no label would count",
            ),
        )

    @property
    def delay_rows(self) -> int | None:
        return (
            int(self.label_delay)
            if re.fullmatch(r"[0-9]{1,15}", self.label_delay or "") and self.label_delay
            else None
        )

    @property
    def delay_seconds(self) -> float | None:
        """With only a wait, a label comes just as that ends."""
        if self.label_delay is None:
            return self.label_settings().wait or None
        if self.delay_rows is not None:
            return None
        return seconds(self.label_delay, "--label-delay, unless it is a number of rows,", zero_allowed=True)

    @property
    def waits(self) -> bool:
        return bool(self.label_wait or self.delay_rows or self.delay_seconds)
