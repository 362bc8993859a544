"""What the classes say about the labels: variant spellings, typos, and ids."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Mapping

from streamnb._hosting import quote

from .finding import Finding

_MOST_TOLD = 5
_MUCH_LARGER = 10
_ESTABLISHED_WEIGHT = 20
_ESTABLISHED_COMPARED = 50
_WEIGHT_OF_AN_ID = 3
_MANY_CLASSES = 100
_FEWEST_IDS = 10


def look_like_ids(weights: Mapping[str, float], limit: int) -> bool:
    """Many classes, most of which have hardly a sample."""
    rare = sum(weight <= _WEIGHT_OF_AN_ID for weight in weights.values())
    return 2 * rare > len(weights) >= max(min(limit, _MANY_CLASSES), _FEWEST_IDS)


def class_findings(weights: Mapping[str, float], limit: int, label: str) -> Iterator[Finding]:
    """`weights` is by each class's text."""
    ids = look_like_ids(weights, limit)
    if len(weights) >= limit and (ids or limit >= _MANY_CLASSES):
        examples = ", ".join(map(quote, sorted(weights, key=weights.__getitem__)[:3]))
        text = (
            f"labels such as {examples} have filled max_classes={limit}, so new ones are rejected. They "
            f"{'look like' if ids else 'may be'} ids: is the class at {quote(label)}? "
            "--classes keeps other labels out"
        )
        yield Finding("ids", "", text)
    if not ids:
        yield from itertools.islice(_misspellings(weights), _MOST_TOLD)


def _misspellings(weights: Mapping[str, float]) -> Iterator[Finding]:
    """Labels compare exactly, so "Spam" is a class of its own. Single letters may well be meant so."""
    by_weight = sorted(weights, key=lambda label: -weights[label])
    established = [label for label in by_weight[:_ESTABLISHED_COMPARED] if weights[label] >= _ESTABLISHED_WEIGHT]
    first: dict[str, str] = {}
    for label in by_weight:
        plain = _plain(label)
        if len(plain) > 1 and first.setdefault(plain, label) != label:
            text = f"the labels {quote(first[plain])} and {quote(label)} look alike, but are two classes"
            yield Finding("look_alike", plain, text)
            continue
        for larger in established:
            if weights[larger] >= _MUCH_LARGER * weights[label] and _is_typo(plain, _plain(larger)):
                text = (
                    f"the class {quote(label)} may be a typo for the much larger {quote(larger)}; "
                    f"if so, merge it with --rename-class {quote(f'{label}={larger}')}, "
                    "and keep typos out with --classes"
                )
                yield Finding("typo", label, text)
                break


@functools.lru_cache(4096)
def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".")


@functools.lru_cache(1 << 16)
def _is_typo(one: str, other: str) -> bool:
    shorter, longer = sorted([one, other], key=len)
    if len(longer) < 3 or len(longer) - len(shorter) > 2:
        return False
    if not _within_edits(one, other, 2 if len(shorter) >= 4 else 1):
        return False
    # Meant to differ: class_1 and class_2, type_a and type_b, A+ and A-, valid and invalid.
    is_prefixed = longer[2:] == shorter and longer[:2] in ("un", "in", "im", "il", "ir", "ab", "no", "fe")
    return not is_prefixed and _stem(one) != _stem(other)


def _stem(label: str) -> str:
    """Without numbers, signs and letters that stand alone."""
    return re.sub(r"[\d+<>=.]|^-|-$|(?<![^\W_])[^\W_](?![^\W_])", "", label)


def _within_edits(one: str, other: str, edits: int) -> bool:
    """An edit drops, adds or changes a letter, or swaps two neighbours."""
    same = next((i for i, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return abs(len(one) - len(other)) <= edits
    one, other = one[same:], other[same:]
    options = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    options += [(one[2:], other[2:])] * (one[:2] == other[1::-1])
    return edits > 0 and any(_within_edits(*rests, edits - 1) for rests in options)
