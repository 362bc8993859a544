"""The command that answers a file."""

import gc
import sys
from typing import Annotated

import typer

from streamnb import InvalidSample
from streamnb._hosting import met_paths, reads_amounts, takes_tokens, unknown_fields

from ..decisions.decider import Decider
from ..decisions.options import DecisionOptions
from ..engine.predicting import embed_events, prediction
from ..errors import Rejected
from ..events.answers import encode, no_answer
from ..events.debezium import RowChange
from ..events.decoding import as_event
from ..events.reserved_fields import ReservedFields
from ..events.table import Table
from ..files.day_order import with_plain_dates
from ..files.fit import require_same_types
from ..files.options import FileOptions
from ..files.rows import read_batches
from ..records import Batch, Record, Reject, Skip
from ..steps import EmbedOptions, entity_paths, step_paths
from ..tenants import tenant_paths
from . import display
from . import parameters as p
from .logs import log
from .models import load_model
from .outputs import check_outputs


def predict(
    model_file: p.ModelFile,
    file: p.File,
    fields: ReservedFields,
    reading: FileOptions,
    decisions: DecisionOptions,
    embedding: EmbedOptions,
    explain: Annotated[bool, typer.Option("--explain", help="Add each field's evidence.")] = False,
    config: p.Config = None,
) -> None:
    check_outputs({}, [model_file, file, config])
    decisions.require_fixed_rule()
    model = load_model(model_file)
    embedding.give_embed(model, model)
    fields = fields.defaulting_to(model)
    decisions.require_positive_in(model)
    decisions.require_familiarity(model, will_learn=False)
    decider = Decider(decisions)
    form = reading.format(
        special=fields.paths,
        known=[*met_paths(model), *tenant_paths(model)],
        required=step_paths(model),
        declared=tenant_paths(model),
        id_field=fields.id_field,
        predictor=model,
        has_amounts=reads_amounts(model),
        envelope=reading.envelope,
        table=Table([model]),
    )
    gc.freeze()  # all so far lives to the end, and would only slow each collection
    rows = rejected = 0

    def line(batch: Batch, record: Record, may_have_unknown: bool) -> bytes:
        nonlocal rejected
        try:
            event = as_event(record.value)
            answer = prediction(event, model, fields, decider, explain)
            if may_have_unknown and (unknown := unknown_fields(model, event)):
                answer["unknown_fields"] = unknown
            return encode(answer) + b"\n"
        except (Rejected, InvalidSample) as error:
            display.log_rejects([Reject(batch.partition, record, "", str(error))])
            rejected += 1
            return encode(no_answer(str(error), decider.rule is not None)) + b"\n"

    batches = read_batches(file, form)
    if entity_paths(model) and fields.time_field:  # only a history reads the time
        batches = with_plain_dates(batches, fields.time_field)
    with display.progress(lambda: f"{rows:,} rows", shown=not sys.stdout.isatty()):
        for batch in batches:
            events = [record.value for record in batch.records if type(record.value) is dict]
            if not rows:
                require_same_types(model, events, batch.partition.topic)
            # Most files have only flat fields that the model knows, and one look settles that for all rows.
            keys = dict.fromkeys(set().union(*events).difference(fields.paths), 1)
            may_have_unknown = not takes_tokens(model) and bool(unknown_fields(model, keys))
            embed_events(model, events)
            records = [record for record in batch.records if not isinstance(record.value, Skip | RowChange)]
            sys.stdout.buffer.write(b"".join([line(batch, record, may_have_unknown) for record in records]))
            sys.stdout.buffer.flush()
            rows += len(batch.records)
    if rejected:
        log.warning("%d of %d rows were rejected", rejected, rows)
