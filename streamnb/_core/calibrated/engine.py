"""Naive Bayes with the columns that give several terms each."""

import functools
from typing import Any

from ..columns.column import Column
from ..naive.engine import Engine
from ..reading.fields import KINDS, Field, Fields
from ..settings import Settings
from ..state import NumbersState
from .numbers import Numbers
from .reader import ProseReader
from .texts import Texts
from .vectors import Vectors


class CalibratedEngine(Engine):
    """It counts. Only a `CalibratedMember` can score it."""

    def __init__(self, settings: Settings) -> None:
        fields = Fields(settings)
        texts = functools.partial(Texts, counts_presence=fields.rules.weighs_codes_and_presence)
        Engine.__init__(self, settings, ProseReader(fields), texts)
        self.refuses_word_counts = not fields.rules.weighs_codes_and_presence  # that a word is there is evidence

    def new_numbers(self, field: Field, saved: Any) -> Column:
        if not field.kind or (field.kind == KINDS["ignore"] and isinstance(saved, NumbersState)):
            return Numbers(self.classes, self.settings, self.fields.rules.weighs_codes_and_presence)
        return Engine.new_numbers(self, field, saved)

    def new_vector(self, width: int) -> Column:
        return Vectors(self.classes, width) if self.fields.rules.reads_vectors else Engine.new_vector(self, width)
