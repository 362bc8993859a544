"""An event's time, as a field has it."""

from typing import Any

from streamnb._hosting import Model, event_fields_of, read_time, remember_event_fields

from ..errors import Rejected


class TimeColumn:
    """Reads one field's times: a date, or a Unix time, which may be a text too."""

    def __init__(self) -> None:
        self._is_counter: bool | None = None  # see `read_time`
        self._models: list[Model] = []

    def keep_guess_in(self, models: list[Model]) -> None:
        """Go by what any of them remembers. They save the guess, so that a later run reads times as this one."""
        guesses = [self._is_counter, *(event_fields_of(model)["time_is_counter"] for model in models)]
        self._models = models
        self._settle(next((guess for guess in guesses if guess is not None), None))

    def _settle(self, is_counter: bool | None) -> None:
        self._is_counter = is_counter
        for model in self._models:
            remember_event_fields(model, time_is_counter=is_counter)

    def seconds(self, value: Any) -> float:
        try:
            seconds, is_counter = read_time(value, self._is_counter)
        except ValueError as error:
            raise Rejected("bad_time", str(error)) from None
        if is_counter is not self._is_counter:
            self._settle(is_counter)
        return seconds
