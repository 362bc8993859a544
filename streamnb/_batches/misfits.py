"""Warnings of batches that are valid, but not what the model takes them for."""

from .._core.learner import Learner
from .._core.reading.reader import CountReader
from .._errors import quote, warn_caller
from .tables import Table

_COLUMNS_OF_A_VOCABULARY = 200
_SHARE_OF_IT_IN_A_TEXT = 0.1


def note_word_counts(core: Learner, table: Table) -> None:
    width, stored = len(table.names), getattr(table.matrix, "nnz", None)
    if stored is None or width < _COLUMNS_OF_A_VOCABULARY or isinstance(core.main_engine().reader, CountReader):
        return
    if stored <= _SHARE_OF_IT_IN_A_TEXT * width * table.size:
        core.main_engine().notice(
            "word counts",
            f"the {width} sparse columns look like word counts, but this model takes each for a measurement; "
            "use MultinomialNB for counts, or pass the raw text in one column",
        )


def warn_of_unknown_columns(core: Learner, table: Table) -> None:
    """Where columns are tokens, a batch may well have none that is known."""
    engine = core.main_engine()
    known = engine.fields.stored
    if not (known and table.names) or isinstance(engine.reader, CountReader):
        return
    if any(name in known for name in table.names):
        return
    nested = tuple(f"{name}." for name in table.names)
    if not any(str(path).startswith(nested) for path in known):
        warn_caller(
            f"the model knows none of the columns {quote(table.names)}, so every prediction is the prior; "
            f"it has learnt {quote(list(known))}"
        )
