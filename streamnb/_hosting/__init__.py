"""The one door through which `streamnb.consumers` reaches past the public interface."""

from .._core.reading.dates import Day as Day
from .._core.reading.dates import WrittenDate as WrittenDate
from .._core.reading.dates import date_in as date_in
from .._core.reading.dates import is_compact_date as is_compact_date
from .._core.reading.numerals import AmbiguousNumber as AmbiguousNumber
from .._core.reading.numerals import amount_readings as amount_readings
from .._core.reading.numerals import as_shown as as_shown
from .._core.reading.numerals import digit_readings as digit_readings
from .._core.reading.numerals import number_in as number_in
from .._core.reading.times import iso_text as iso_text
from .._core.reading.times import read_time as read_time
from .._core.values import as_seconds as as_seconds
from .._core.values import is_missing as is_missing
from .._core.values import label_text as label_text
from .._core.values import native as native
from .._errors import printable as printable
from .._errors import quote_json
from .._models.base import Model as Model
from .._reports.summary import summarise as summarise
from .._storage.container import distrusted as distrusted
from .._storage.container import from_payload as from_payload
from .._storage.container import to_payload as to_payload
from .._storage.container import to_pieces as to_pieces
from .._storage.envelope import NewerFormat as NewerFormat
from .._storage.envelope import seal as seal
from .._storage.envelope import seal_pieces as seal_pieces
from .._storage.envelope import unseal as unseal
from .._storage.envelope import version_of as version_of
from .._storage.envelope import write_atomically as write_atomically
from .._storage.pieces import Pieces as Pieces
from .embeds import *  # noqa: F403
from .histories import *  # noqa: F403
from .inputs import *  # noqa: F403
from .models import *  # noqa: F403
from .notices import *  # noqa: F403
from .reports import *  # noqa: F403
from .served import *  # noqa: F403

quote = quote_json  # a host's users write JSON, not Python
