"""Whether 01/02/2024 in --time-field is in January or in February, as the file's other dates show."""

from collections.abc import Iterator
from typing import Any

from streamnb._hosting import WrittenDate, date_in, iso_text, quote

from ..errors import UsageError
from ..events.reserved_fields import locate
from ..records import Batch

_ROWS_TO_JUDGE_BY = 100_000


def with_plain_dates(batches: Iterator[Batch], path: str) -> Iterator[Batch]:
    """Writes such dates as ISO 8601. It holds rows back until one, such as 13/02/2024, shows the order."""
    held: list[Batch] = []
    dates: list[tuple[dict[Any, Any], str, WrittenDate]] = []  # each with the object and key that have it
    orders: dict[bool, str] = {}  # an example of each
    file = ""
    for batch in batches:
        file = batch.partition.topic
        for record in batch.records:
            holder, key = locate(record.value, path) if type(record.value) is dict else ({}, path)
            text = holder.get(key)
            date = date_in(text.strip(), True) if type(text) is str and not text[:4].isdigit() else None
            if date is not None and (len(date.days) > 1 or date.is_day_first is not None):
                dates.append((holder, key, date))
                if date.is_day_first is not None:
                    orders.setdefault(date.is_day_first, holder[key])
        held.append(batch)
        if len(orders) > 1:
            both = f"{quote(orders[True])} has the day first, and {quote(orders[False])} the month"
            raise UsageError(f"{file}: --time-field {quote(path)} is ambiguous: {both}")
        if orders or not dates:
            for holder, key, date in dates:
                holder[key] = iso_text(date, date.days[0 if True in orders else -1]) or holder[key]
            yield from held
            held, dates = [], []
        elif len(dates) > _ROWS_TO_JUDGE_BY:
            break
    if dates:
        holder, key, _ = dates[0]
        raise UsageError(
            f"{file}: --time-field {quote(path)} is ambiguous: no date shows whether {quote(holder[key])} has "
            "the day or the month first. Write the dates as YYYY-MM-DD, or with the month's name"
        )
