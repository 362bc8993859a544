"""The options that say where labels come from, and which of them teach."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamnb._hosting import label_text, quote

from ..errors import UsageError
from ..options import LABELS, MODEL, RUNNING, Duration, OptionGroup, instant, literal, option, refuse, seconds
from .join_mark import LabelSettings


class WaitOptions(OptionGroup):
    """The label policy's, on every host."""

    classes: str | Sequence[Any] | None = option(None, "Reject any other label; * for no list.", "A,B,…", MODEL)
    drop_class: str | Sequence[Any] | None = option(
        None, "Retire this class, and reject its labels; '' for none.", "CLASS", MODEL, kind=list[str]
    )
    label_wait: Duration | None = option(None, "How long an event waits for its label.", "DURATION", LABELS)
    default_label: Any = option(None, "Learnt if the wait ends with no label.", "VALUE", LABELS, parse=literal)
    silence_confirms: bool = option(False, "Learn the prediction if the wait ends with no label.", None, LABELS)
    learn_when: str | None = option(None, "label; or wait-ends, the default where silence teaches.", "WHEN", LABELS)

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse(
            (self.class_texts == [], "--classes must name at least one class"),
            (self.learn_when not in (None, "label", "wait-ends"), "--learn-when must be label or wait-ends"),
            (isinstance(self.default_label, list | dict), "--default-label must be a string, number or bool"),
            (
                self.silence_confirms and self.default_label is not None,
                "--silence-confirms and --default-label each say what no label means: give one",
            ),
        )
        self.label_settings()

    @property
    def class_texts(self) -> list[str] | None:
        if self.classes == "*":
            return None
        if isinstance(self.classes, str):
            return sorted({name.strip() for name in self.classes.split(",")} - {""})
        return None if self.classes is None else sorted(map(label_text, self.classes))

    @property
    def dropped_texts(self) -> list[str]:
        given = self.drop_class
        listed = given if isinstance(given, list | tuple | set) else [] if given is None else [given]
        return sorted({label_text(label).strip() for label in listed} - {""})

    @property
    def learns_at_end(self) -> bool:
        """Where silence teaches, a reported class would otherwise be a whole wait ahead of the others."""
        return self.fills_in if self.learn_when is None else self.learn_when == "wait-ends"

    @property
    def fills_in(self) -> bool:
        """Whether an event with no label is learnt all the same."""
        return self.silence_confirms or self.default_label is not None

    def flags_that_need_a_wait(self) -> list[str]:
        given = self.default_label is not None, self.silence_confirms, self.learns_at_end
        return list(itertools.compress(["--default-label", "--silence-confirms", "--learn-when"], given))

    def label_settings(self) -> LabelSettings:
        wait = 0.0 if self.label_wait is None else seconds(self.label_wait, "--label-wait")
        return LabelSettings(wait, [], self.class_texts, {}, self.dropped_texts)


class LabelOptions(WaitOptions):
    """The daemon's."""

    label_topic: str | None = option(None, "Where labels come later.", "TOPIC", LABELS)
    max_waiting_bytes: int = option(256 << 20, "Memory for waiting records; the rest is on disk.", "BYTES", LABELS)
    spill_dir: str | os.PathLike[str] | None = option(None, "Where on disk they wait.", "DIR", LABELS, kind=Path)
    skip: str | Sequence[str] | None = option(
        None, "Labels with a record time in this span teach nothing; or none.", "FROM/TO", RUNNING, kind=list[str]
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((self.max_waiting_bytes < 1, "a limit in bytes must be above zero"))

    def label_settings(self) -> LabelSettings:
        settings = super().label_settings()
        spans = [self.skip] if isinstance(self.skip, str) else self.skip or []
        settings.skip = sorted(_span(span) for span in spans if span != "none")
        return settings


def _span(text: str) -> tuple[int, int]:
    start, slash, end = str(text).partition("/")
    if not slash:
        raise UsageError(f"--skip must have the form FROM/TO, not {quote(text)}")
    span = round(instant(start, "--skip") * 1000), round(instant(end, "--skip") * 1000)
    refuse((span[0] >= span[1], f"--skip {quote(text)} must end after it begins"))
    return span
