"""Which words of a text its pairs and 4-grams come from, for explanations."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..arrays import Array
from ..reading.prose import Prose
from ..weighing.credit import NEW_WORDS
from .hashed import HashedCounts
from .texts import Texts

EXPLAINED_WORDS = 2000  # of one text, so that a huge one is explained quickly


def word_terms(texts: Texts, prose: Prose) -> Iterator[tuple[str, Array]]:
    for word in prose.words[:EXPLAINED_WORDS]:
        if texts.score_words(Prose([word], None)):
            yield word, texts.classes.take_scores()


def pair_terms(texts: Texts, prose: Prose) -> Iterator[tuple[str, Array]]:
    """Each word of a pair gets half. The first word and the last also pair with the text's ends."""
    words = prose.sequence[:EXPLAINED_WORDS]
    sources: dict[int, list[str]] = {}
    for pair in map(list, itertools.pairwise(words)):
        sources[_pair_keys(pair)[1]] = pair
    if words:
        sources[_pair_keys(words[:1])[0]] = words[:1]
        sources[_pair_keys(prose.sequence[-1:])[-1]] = prose.sequence[-1:]
    for key, source in sources.items():
        for term in _scored(texts, texts.pairs, [key]):
            yield from ((_name(texts, word), term / len(source)) for word in source)


def gram_terms(texts: Texts, prose: Prose) -> Iterator[tuple[str, Array]]:
    """A 4-gram counts once in a text, so it goes to the first word that has it, and to a known one if it can."""
    taken: set[int] = set()
    for word in sorted(prose.words[: prose.spelled], key=lambda word: _name(texts, word) == NEW_WORDS):
        alone = Prose([word], None)
        keys = set(np.asarray(alone.keys)[alone.first_gram : alone.size].tolist()) - taken
        taken |= keys
        yield from ((_name(texts, word), term) for term in _scored(texts, texts.grams, sorted(keys)))


def _pair_keys(words: list[str]) -> Any:
    prose = Prose(words, None)
    return np.asarray(prose.keys)[prose.first_pair : prose.first_gram].tolist()


def _name(texts: Texts, word: str) -> str:
    return word if texts.vocabulary.spread(word) else NEW_WORDS


def _scored(texts: Texts, table: HashedCounts, keys: list[int]) -> list[Array]:
    """Their term, unless none of them is known."""
    return [texts.classes.take_scores()] if texts.score_keys(table, np.array(keys, "u8")) else []
