"""The command that answers a file."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from streamnb._hosting import ServedModel, field_names

from ..events.answers import answer_of, encode, explanation_of
from ..events.reader import file_reader
from ..events.reserved_fields import ReservedFields
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..outcome import Outcome
from ..pipeline.step import LabelSource, Step
from . import display
from . import parameters as p
from .display import log_rejects
from .logs import log
from .models import load_model


def predict(
    model_file: p.ModelFile,
    file: p.File,
    fields: ReservedFields,
    reading: FileOptions,
    explain: Annotated[bool, typer.Option("--explain", help="Add each field's evidence.")] = False,
) -> None:
    model = load_model(model_file)
    step = Step(ServedModel(model), file_reader(fields))
    form = reading.format(fields.paths, field_names(model), {})
    rows = rejected = 0

    def lines(outcome: Outcome) -> Iterator[tuple[int, dict[str, object]]]:
        for answers in outcome.answers.values():
            columns = answers.records, answers.events, answers.guesses, answers.event_ids
            for record, event, guess, event_id in zip(*columns, strict=True):
                why = {"explanation": explanation_of(model.explain_one(event))} if explain else {}
                yield record[0], answer_of(guess, event_id, fields.id_field is not None) | why
        for reject in outcome.rejects:
            yield reject.record[0], answer_of((None, {}), None, False) | {"error": reject.detail}

    with display.progress(lambda: f"{rows:,} rows", shown=not sys.stdout.isatty()):
        for batch in read_batches(file, form):
            outcome = step.run_batch(batch, LabelSource())
            log_rejects(outcome.rejects)
            ordered = sorted(lines(outcome), key=lambda pair: pair[0])
            sys.stdout.buffer.write(b"".join(encode(answer) + b"\n" for _, answer in ordered))
            sys.stdout.buffer.flush()
            rows, rejected = rows + len(batch.records), rejected + len(outcome.rejects)
    if rejected:
        log.warning("%d of %d rows were rejected", rejected, rows)
