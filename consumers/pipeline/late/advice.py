"""What makes a join teach less, or otherwise, than the user expects."""

from collections import Counter
from typing import Any

from streamnb import InvalidSample
from streamnb._hosting import Model, arguments_of, label_text, quote

from ...monitoring.warnings import Warnings
from ...records import Partition
from ..options import LabelOptions

_LEAST_WAITING = 20
_LEAST_UNMATCHED = 100
# Of waiting events to learnt ones. It is also about how much too common the reported classes look.
_WARN_ABOVE, _CLEAR_BELOW = 0.1, 0.05


def review_skew(model: Model, waiting: int, options: LabelOptions, warnings: Warnings) -> None:
    """Where silence is a label, quick reports are learnt a whole wait before the silent events of their day."""
    if not options.fills_in or options.learns_at_end:
        return
    counts, forgets = model.class_counts, arguments_of(model).get("half_life")
    reported = any(label != options.default_label for label in counts)
    if forgets or (reported and waiting >= max(_LEAST_WAITING, _WARN_ABOVE * sum(counts.values()))):
        warnings.post(
            "skewed_prior",
            "labels are learnt at once but silent events only after --label-wait, so the reported classes look too "
            f"common{', and with a half-life for good' if forgets else ''}; "
            "--learn-when wait-ends keeps them in step",
        )
    elif waiting < _CLEAR_BELOW * sum(counts.values()):
        warnings.clear("skewed_prior")


def review_join(counts: Counter[str], overdue_events: int, warnings: Warnings) -> None:
    if counts["too_late"]:
        warnings.post(
            "too_late",
            "a label was changed, but this model cannot unlearn and keeps the first (counted as too_late); "
            "with --learn-when wait-ends it learns the final one",
        )
    if overdue_events:
        warnings.post(
            "overdue",
            "events came when their wait had already ended in record time, so their labels may be missed; "
            "produce in the order of the timestamps, or lengthen --label-wait",
        )
    if counts["unmatched"] >= max(_LEAST_UNMATCHED, counts["joined"]):
        warnings.post(
            "unmatched",
            "most labels found no event within --label-wait (counted as unmatched); check their keys and "
            "timestamps, and with workers that each is in its event's partition",
        )


def warn_of_nameless(id_field: str | None, warnings: Warnings) -> None:
    lack = f"no id at {quote(id_field)}" if id_field else "no key (--id-field matches by a field instead)"
    warnings.post("nameless", f"no label can find the events that have {lack}")


def default_refused(label: Any, error: InvalidSample) -> InvalidSample:
    remedy = "" if isinstance(label, str) else f"; if the labels are strings, write it as '\"{label_text(label)}\"'"
    return InvalidSample(f"--default-label cannot be learnt: {error}{remedy}")


def warn_of_future(partition: Partition, offset: int, warnings: Warnings) -> None:
    warnings.post(
        "future",
        f"{partition}/{offset} has a timestamp over a day ahead, so it waits until then, and a rebuilding must "
        "read from there; the topic's message.timestamp.after.max.ms keeps such records out",
    )
