"""Where silence is a label, quick reports are learnt a whole wait before the silent events of their day."""

from streamnb._hosting import Model, arguments_of

from ...monitoring.warnings import Warnings
from ..options import LabelOptions

_LEAST_WAITING = 20
# Of waiting events to learnt ones. It is also about how much too common the reported classes look.
_WARN_ABOVE, _CLEAR_BELOW = 0.1, 0.05


def review_skew(model: Model, waiting: int, options: LabelOptions, warnings: Warnings) -> None:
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
