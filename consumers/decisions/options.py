"""The options that turn a prediction into a decision."""

from typing import Any

from streamnb._hosting import Model, label_text, native, why_no_familiarity

from ..options import OptionGroup, option, refuse
from ..tenants import every_class
from .score import missing_positive

DECISIONS = "Decisions"


class RuleOptions(OptionGroup):
    positive: Any = option(None, "Score this class, instead of the predicted one.", "CLASS", DECISIONS)
    threshold: float | None = option(None, "Act from this score up.", "P", DECISIONS, kind=float)
    budget: float | None = option(None, "Act on the top share of recent scores.", "SHARE", DECISIONS, kind=float)
    target_precision: float | None = option(
        None, "Act on as many as recent labels show to be right this often.", "P", DECISIONS, kind=float
    )
    unfamiliar: float | None = option(
        None, "Flag events that fit the classes worse than all but this share.", "SHARE", DECISIONS, kind=float
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        threshold, budget, target = self.threshold, self.budget, self.target_precision
        refuse(
            (
                sum(rule is not None for rule in (threshold, budget, target)) > 1,
                "give only one of --threshold, --budget and --target-precision",
            ),
            (threshold is not None and not 0 <= threshold <= 1, "--threshold must be from 0 to 1"),
            (budget is not None and not 0 < budget <= 1, "--budget must be above 0 and at most 1, such as 0.05"),
            (target is not None and not 0 < target < 1, "--target-precision must be between 0 and 1, such as 0.95"),
            (
                self.unfamiliar is not None and not 0 < self.unfamiliar < 1,
                "--unfamiliar must be between 0 and 1, such as 0.05",
            ),
            (self.positive == "", "--positive needs the name of a class"),
        )

    @property
    def positive_name(self) -> str | None:
        return None if self.positive is None else label_text(native(self.positive))

    def require_fixed_rule(self) -> None:
        for value, flag in [(self.budget, "--budget"), (self.target_precision, "--target-precision")]:
            refuse((value, f"{flag} follows a stream, which a model file does not hold: use --threshold"))

    def require_familiarity(self, model: Model, will_learn: bool = True) -> None:
        problem = self.unfamiliar and why_no_familiarity(model, will_learn)
        refuse((problem, f"--unfamiliar needs the model's familiarity, but {problem}"))

    def require_positive_in(self, model: Model) -> None:
        problem = missing_positive(self.positive_name, set(map(label_text, every_class(model))))
        refuse((problem, str(problem)))


class DecisionOptions(RuleOptions):
    top: int | None = option(None, "Only this many of the likeliest classes.", "K", DECISIONS, kind=int)
    reasons: int | None = option(None, "Give up to this many reasons for acting.", "K", DECISIONS, kind=int)

    def __post_init__(self) -> None:
        super().__post_init__()
        for count, flag in [(self.top, "--top"), (self.reasons, "--reasons")]:
            valid = count is None or (isinstance(count, int) and count > 0)
            refuse((not valid, f"{flag} must be a whole number from 1 up"))
