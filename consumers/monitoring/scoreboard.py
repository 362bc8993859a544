"""Test-then-train scores: of this run, of the saved state's whole life, and of the latest events."""

import collections
from collections.abc import Callable
from typing import Any

from ..decisions.score import missing_positive, positive_class
from ..outcome import Outcome
from .ranking import ranking, ratio, tradeoff
from .recent import RECENT_EVENTS, Recent
from .rows import PRIVATE, ClassCodes, Rows, joined, rows_of, with_blanks_as_misses
from .tally import Tally
from .warnings import Warnings

RARE_SHARE = 0.2
_QUIET_EVENTS = 5000
_ROWS_AT_ONCE = 8000
_CURVE_POINTS = 120
_FIRST_CURVE_STEP = 125  # doubles, and soon falls on the windows' ends


class _Account:
    """One shard's scores. Rows are summed many at a time, which costs hardly more than summing one."""

    def __init__(self) -> None:
        self.loaded = Tally()
        self.since = Tally()
        self.rows: list[Rows] = []
        self.row_count = 0


class Scoreboard:
    """Totals are kept by shard, so that they move with it. The recent window is the process's."""

    def __init__(
        self, positive: str | None, has_rule: bool, warnings: Warnings, flags_unfamiliar: bool = False
    ) -> None:
        self._positive = positive
        self._has_rule = has_rule
        self._flags_unfamiliar = flags_unfamiliar
        self._warnings = warnings
        self._codes = ClassCodes()
        self._accounts: dict[int, _Account] = collections.defaultdict(_Account)
        self._closed = Tally()  # this run's work on shards that it no longer holds
        self._released = Tally()  # shards that are shown until others are loaded, as through an outage
        self.recent = Recent(self._codes)
        self._curve: list[dict[str, Any]] = []
        self._curve_step = _FIRST_CURVE_STEP
        self._last_warned: dict[str, int] = {}

    def add(self, outcome: Outcome, shard: int, is_private: Callable[[str], bool] | None = None) -> None:
        account = self._accounts[shard]
        scored = (
            outcome.scored if is_private is None else with_blanks_as_misses(outcome.scored, self.recent.scored > 0)
        )
        rows = rows_of(scored, self._codes, self._positive, is_private)
        repeats = bytes(outcome.repeats)
        account.since.count(
            events=outcome.events,
            learned=outcome.learned,
            rejected=len(outcome.rejects),
            repeats=len(repeats),
            repeats_right=repeats.count(1),
        )
        if self._has_rule:
            acts = bytes(
                bool(extra and extra["act"])
                for answers in outcome.answers.values()
                for guess, extra in zip(answers.guesses, answers.extras, strict=True)
                if guess[1]  # else there was no model yet, and so nothing to decide
            )
            account.since.count(decisions=len(acts), acts=acts.count(1))
            self.recent.acts.extend(acts)
        if self._flags_unfamiliar:
            extras = (extra for answers in outcome.answers.values() for extra in answers.extras)
            flags = bytes(bool(extra and extra["unfamiliar"]) for extra in extras)
            account.since.count(judged=len(flags), unfamiliar=flags.count(1))
            self.recent.unfamiliar.extend(flags)
        if len(rows):
            account.rows.append(rows)
            account.row_count += len(rows)
            if account.row_count >= _ROWS_AT_ONCE:
                self._summed(account)
        self._follow(rows, repeats)

    def _follow(self, rows: Rows, repeats: bytes) -> None:
        """Stops at each window's end and each point of the curve, so that a large batch hides nothing."""
        recent = self.recent
        while len(rows):
            room = min(step - recent.scored % step for step in (RECENT_EVENTS, self._curve_step))
            recent.add(rows[:room])
            recent.repeats.extend(repeats[:room])
            rows, repeats = rows[room:], repeats[room:]
            if recent.scored % RECENT_EVENTS == 0:
                self.review()
                recent.close_window()
            if recent.scored % self._curve_step == 0:
                self._curve.append(self._point())
                if len(self._curve) >= _CURVE_POINTS:
                    self._curve_step *= 2
                    self._curve = [point for point in self._curve if point["at"] % self._curve_step == 0]
        recent.repeats.extend(repeats)

    def _point(self) -> dict[str, Any]:
        return {"at": self.recent.scored} | self.recent.basics()

    def review(self, force: bool = False) -> None:
        found = dict(self.recent.declines())
        is_due = self._positive is not None and (force or self.recent.scored >= RECENT_EVENTS)
        if is_due and (problem := missing_positive(self._positive, self.recent.class_names())):
            found["positive"] = problem
        # A stream that drifts to and fro must not fill the log.
        now = self.recent.scored
        logged = [key for key, at in self._last_warned.items() if abs(now - at) < _QUIET_EVENTS]
        self._warnings.replace(found, logged)
        self._last_warned |= dict.fromkeys(found, now)

    def _summed(self, account: _Account) -> Tally:
        if account.rows:
            account.since.add_rows(joined(account.rows), self._codes.names)
            account.rows, account.row_count = [], 0
        return account.since

    def count_as_loaded(self, shard: int) -> None:
        account = self._accounts[shard]
        account.loaded.add(self._summed(account))
        account.since = Tally()

    def of_run(self) -> Tally:
        return _sum([self._closed, *map(self._summed, self._accounts.values())])

    def of_lifetime(self) -> Tally:
        held = [tally for account in self._accounts.values() for tally in (account.loaded, self._summed(account))]
        return _sum([self._released, *held])

    def measures(self, tally: Tally, whole: Tally) -> dict[str, Any]:
        """Which class is rare is judged on `whole`."""
        found, name = tally.measures(self._positive is not None, self._has_rule), self._focus(whole)
        if self._flags_unfamiliar:
            found["unfamiliar_share"] = ratio(tally.sums["unfamiliar"], tally.sums["judged"])
        if name is None:
            return found | {"focus": None}
        by_score = self._scores_of(tally, name)
        area = None if by_score is None else ranking(by_score)["average_precision"]
        return found | {"focus": {"class": name, **tally.of_class(name), "average_precision": area}}

    def tradeoff(self, tally: Tally, whole: Tally) -> dict[str, Any]:
        """For the score that the rule goes by. With no rule, for the class in focus where its scores are known."""
        name = None if self._has_rule and self._positive is None else self._focus(whole)
        by_score = None if name is None else self._scores_of(tally, name)
        if by_score is None:
            return {"class": None, "points": tradeoff(tally.by_score, int(tally.by_score.sum()))}
        return {"class": name, "points": tradeoff(by_score, int(by_score[1].sum()))}

    def _focus(self, tally: Tally) -> str | None:
        """The class to report on first: the positive one or, where one class dwarfs all others, the next."""
        if self._positive is not None:
            return positive_class(self._positive, tally.actual)
        commonest = tally.actual.most_common(2)
        is_skewed = len(commonest) == 2 and commonest[0][1] >= (1 - RARE_SHARE) * tally.actual.total()
        return commonest[1][0] if is_skewed and PRIVATE not in tally.actual else None

    def _scores_of(self, tally: Tally, name: str) -> Any:
        return tally.scores_of_one_of_two(name) if self._positive is None else tally.by_score

    def curve(self) -> list[dict[str, Any]]:
        """The recent scores as they stood at even steps since the beginning, and now."""
        is_current = self.recent.scored % self._curve_step == 0
        return [*self._curve, *([] if is_current else [self._point()])]

    def state(self, shard: int) -> Any:
        account = self._accounts[shard]
        whole = _sum([account.loaded, self._summed(account)])
        return [self._positive, whole.state(), self.recent.state(), self._curve, self._curve_step]

    def restore(self, shard: int, states: list[Any], renamed: Callable[[str], str]) -> None:
        """There are several states if workers' shards became one. The one that had seen most gives the window."""
        self.drop(shard)
        self._released = Tally()
        if not self._accounts:
            self.recent, self._curve, self._curve_step = Recent(self._codes), [], _FIRST_CURVE_STEP
        account = self._accounts[shard]
        for positive, whole, window, curve, curve_step, *_ in states:
            loaded, recent = Tally.from_state(whole, renamed), Recent(self._codes)
            same_scores = (positive and renamed(positive)) == self._positive
            if not same_scores:
                loaded.forget_scores()
            account.loaded.add(loaded)
            recent.restore(window, renamed, same_scores)
            if recent.scored >= self.recent.scored:
                self.recent = recent
                self._curve, self._curve_step = curve, curve_step

    def rename(self, renamed: Callable[[str], str]) -> None:
        def copy(tally: Tally) -> Tally:
            return Tally.from_state(tally.state(), renamed)

        for account in self._accounts.values():
            account.loaded, account.since = copy(account.loaded), copy(self._summed(account))
        self._closed, self._released = copy(self._closed), copy(self._released)
        recent = Recent(self._codes)
        recent.restore(self.recent.state(), renamed, True)
        self.recent = recent

    def drop(self, shard: int) -> None:
        if account := self._accounts.pop(shard, None):
            self._closed.add(self._summed(account))
            self._released = _sum([self._released, account.loaded, account.since])


def _sum(tallies: list[Tally]) -> Tally:
    total = Tally()
    for tally in tallies:
        total.add(tally)
    return total
