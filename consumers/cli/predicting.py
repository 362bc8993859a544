"""The command that answers a file."""

import gc
import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from streamnb._hosting import ServedModel, field_names

from ..decisions.decider import Decider
from ..decisions.options import DecisionOptions
from ..events.answers import answer_of, answers_in, encode, explanation_of
from ..events.reader import file_reader
from ..events.reserved_fields import ReservedFields
from ..files.fit import mismatched_types
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..outcome import Outcome
from ..pipeline.step import LabelSource, Step
from . import display
from . import parameters as p
from .display import log_rejects
from .logs import log
from .models import load_model
from .outputs import check_outputs


def predict(
    model_file: p.ModelFile,
    file: p.File,
    fields: ReservedFields,
    reading: FileOptions,
    decisions: DecisionOptions,
    explain: Annotated[bool, typer.Option("--explain", help="Add each field's evidence.")] = False,
    config: p.Config = None,
) -> None:
    check_outputs({}, [model_file, file, config])
    decisions.require_fixed_rule()
    model = load_model(model_file)
    decisions.require_positive_in(model)
    step = Step(ServedModel(model), file_reader(fields), Decider(decisions).if_needed())
    form = reading.format(fields.paths, field_names(model), {}, predictor=model)
    gc.freeze()  # all so far lives to the end, and would only slow each collection
    rows = rejected = 0
    no_action = None if decisions.threshold is None else {"act": False}

    def lines(outcome: Outcome) -> Iterator[tuple[int, dict[str, object]]]:
        for answers in outcome.answers.values():
            columns = answers.records, answers.events, answers_in(answers, fields.id_field is not None)
            for record, event, answer in zip(*columns, strict=True):
                why = {"explanation": explanation_of(model.explain_one(event))} if explain else {}
                yield record[0], answer | why
        for reject in outcome.rejects:
            yield reject.record[0], answer_of((None, {}), None, False, no_action) | {"error": reject.detail}

    with display.progress(lambda: f"{rows:,} rows", shown=not sys.stdout.isatty()):
        for batch in read_batches(file, form):
            if not rows:
                for problem in mismatched_types(model, (row[2] for row in batch.records), batch.partition.topic):
                    log.warning("%s", problem)
            outcome = step.run_batch(batch, LabelSource())
            log_rejects(outcome.rejects)
            ordered = sorted(lines(outcome), key=lambda pair: pair[0])
            sys.stdout.buffer.write(b"".join(encode(answer) + b"\n" for _, answer in ordered))
            sys.stdout.buffer.flush()
            rows, rejected = rows + len(batch.records), rejected + len(outcome.rejects)
    if rejected:
        log.warning("%d of %d rows were rejected", rejected, rows)
