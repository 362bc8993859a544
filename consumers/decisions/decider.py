"""What the decision options add to an answer."""

import logging
from collections.abc import Iterable
from typing import Any, Protocol

from streamnb._hosting import Guess, Model, has_evidence, label_text, reasons_for, unseen_chance

from ..options import iso_time
from ..sections import pack, unpack
from .options import DecisionOptions, RuleOptions
from .rules import NO_EVIDENCE, Budget, Rule, TargetPrecision
from .score import class_name, positive_class

log = logging.getLogger("streamnb")

SECTION = "rule"
BARRED = "barred"  # among the additions, and no part of the answer: the rule was not allowed to act


class Checkpoint(Protocol):
    saved_at: float | None
    sections: dict[str, bytes]
    renames: dict[str, Any]


class Decider:
    """One serves all of a process's shards. `checkpoint` names the latest one that was saved or loaded."""

    def __init__(self, options: RuleOptions) -> None:
        self.options = options
        self.positive = options.positive_name
        self.rule = _new_rule(options)
        self.checkpoint: str | None = None
        self._has_said_so = False
        self._is_held_back = False
        self._top = options.top if isinstance(options, DecisionOptions) else None
        self._reasons = options.reasons if isinstance(options, DecisionOptions) else None

    def if_needed(self) -> "Decider | None":
        """None if answers gain nothing, which spares the engine all calls."""
        return self if self.rule or self._top or self._reasons or self.options.unfamiliar else None

    def decide(self, model: Model, event: Any, guess: Guess) -> dict[str, Any]:
        """For the stream's next event. The model must be as it was when it guessed."""
        return self._additions(model, event, guess, True)

    def preview(self, model: Model, event: Any, guess: Guess) -> dict[str, Any]:
        """For any other event. The rule stays as it is."""
        return self._additions(model, event, guess, False)

    def learn(self, label: Any, guess: Guess) -> None:
        if self.rule is not None and len(guess[1]) > 1:
            scored = self.scored_class(guess)
            self.rule.learn(guess[1].get(scored, 0.0), class_name(label, guess[1]) == scored)

    def scored_class(self, guess: Guess) -> str:
        if self.positive is None:
            return class_name(guess[0], guess[1])
        return positive_class(self.positive, guess[1])

    def _additions(self, model: Model, event: Any, guess: Guess, moves_rule: bool) -> dict[str, Any]:
        probabilities, scored = guess[1], self.scored_class(guess)
        additions: dict[str, Any] = {}
        if self._top:
            likeliest = sorted(probabilities, key=probabilities.__getitem__, reverse=True)[: self._top]
            additions["probabilities"] = {name: probabilities[name] for name in likeliest}
        if share := self.options.unfamiliar:
            additions["unfamiliar"] = model.familiarity_one(event) < share  # type: ignore[attr-defined]
            # An odd event may be the very one that --positive is looking for.
            if additions["unfamiliar"] and self.positive is None:
                additions[BARRED] = True
        if (rule := self.rule) is not None:
            is_ready = len(probabilities) > 1 and rule.allows_for(unseen_chance(model))
            self._is_held_back = not is_ready
            additions["act"] = False
            if is_ready and scored in probabilities:
                may_act = BARRED not in additions and has_evidence(model, event)
                score = probabilities[scored] if may_act else NO_EVIDENCE
                additions["act"] = rule.act(score) if moves_rule else rule.would_act(score)
        if self._reasons and additions.get("act", True):
            additions["reasons"] = reasons_for(model, event, probabilities, scored, self._reasons)
            additions["checkpoint"] = self.checkpoint
        return additions

    def describe(self) -> dict[str, Any] | None:
        if (rule := self.rule) is None:
            return None
        return {"name": rule.name, "value": rule.value, "threshold": None if self._is_held_back else rule.threshold}

    def sections(self) -> dict[str, bytes]:
        """An empty one replaces what an earlier run's rule saved, which would grow stale."""
        rule, state = self.rule, self.rule and self.rule.state()
        return {SECTION: pack([rule.name, self.positive, state]) if rule and state else b""}

    def note_checkpoint(self, saved_at: float | None) -> None:
        self.checkpoint = iso_time(saved_at) if saved_at else None

    def restore(self, shards: Iterable[Checkpoint]) -> bool:
        """Go back to the rule that was saved last with any of these. Returns whether there was one that fits."""
        rule, newest = _new_rule(self.options), max(shards, key=lambda shard: shard.saved_at or 0)
        saved = newest.sections.get(SECTION)
        self.note_checkpoint(newest.saved_at)
        fits = rule is None or rule.state() is None
        if rule is not None and saved and not fits:
            name, positive, state = unpack(saved)
            if positive in newest.renames:
                positive = label_text(newest.renames[positive])
            if fits := (name, positive) == (rule.name, self.positive):
                rule.restore(state)
            elif not self._has_said_so:
                self._has_said_so = True
                log.info("the checkpoint has another rule or --positive, so this rule has no history to go by")
        self.rule = rule
        return fits


def _new_rule(options: RuleOptions) -> Rule | None:
    for kind in (Rule, Budget, TargetPrecision):
        if (value := getattr(options, kind.name)) is not None:
            return kind(value)
    return None
