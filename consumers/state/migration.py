"""All that opens the checkpoints and waiting records of formats 1 and 2. The rest knows only format 3."""

import base64
import contextlib
import math
import os
import pickle
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from ..engine.waiting.entries import HeldLabel, WaitingEvent, pack
from ..errors import ConsumerError
from ..events.decoding import parse_json
from ..events.reserved_fields import take
from ..options import span_text

# A store of format 2 is RocksDB. A position in it is a timestamp, a flag for labels, a partition and an offset.
_POSITION = struct.Struct(">Q?IQ")
_NAME_BYTES = 12
_LABEL, _SKIPPED, _UNMATCHED = 1, 2, 3


def upgraded_checkpoint(payload: bytes) -> dict[str, Any]:
    """As format 3 has it. These formats have a line of JSON, with bytes in base64, and then the model."""
    line, _, model = bytes(payload).partition(b"\n")
    header = msgspec.json.decode(line, type=dict[str, Any])
    header["sections"] = {name: base64.b64decode(data) for name, data in header.get("sections", {}).items()}
    identity, join = header["identity"], header["join"]
    wait = identity.get("label_wait")
    settings = join.pop("rules", None) or (wait and {"wait": wait}) or None
    if settings:
        identity |= {"classes": settings.get("classes"), "skip": list(map(span_text, settings.get("skip", [])))}
    eras = [{"until": era["until"], "settings": era["rules"]} for era in join.get("eras", [])]
    if join.get("oldest") is None:
        first_wait, watermark = eras[0]["settings"]["wait"] if eras else wait or 0, join.get("watermark") or 0
        join["oldest"] = _first_held(watermark, first_wait), _first_held(watermark, 2 * first_wait)
    join |= {
        "settings": settings,
        "eras": eras,
        "version": join.get("version") and base64.b64decode(join["version"]),
        "runs": join.get("rungs", []),
        "moments": {"strays": [clamp[:4] for clamp in join.get("clamps", [])]},
        "timestamps": {"latest": join["newest"] / 1000 if join.get("newest") else None},
        "shares_keys": True,
    }
    return header | {"model": model}


def _first_held(watermark: float, span: float) -> int:
    """By format 1's own arithmetic, so that no record on the edge expires twice."""
    guess = math.ceil(max(watermark - span, 0) * 1000)
    return max(next(time for time in range(guess - 2, guess + 3) if not time / 1000 + span < watermark), 0)


def stores_in(folder: Path, shard: int) -> list[Path]:
    """They hold pickles, so nobody else may have written them."""
    found = sorted(folder.glob(f"waiting-*/shard-{shard}"))
    return [path for path in found if os.name != "posix" or path.parent.stat().st_uid in (0, os.getuid())]


def waiting_records(folder: Path, shard: int, version: bytes, identity: dict[str, Any]) -> Iterator[Any] | None:
    """Those of that version, if a store in the folder has it."""
    for path in stores_in(folder, shard):
        import rocksdict

        tables = {name: rocksdict.Options(raw_mode=True) for name in ("rows", "names", "journal")}
        try:
            db = rocksdict.Rdict(
                str(path), rocksdict.Options(raw_mode=True), tables, rocksdict.AccessType.read_only()
            )
            changes = [
                msgspec.msgpack.decode(data)
                for data in db.get_column_family("journal").values(from_key=version[:8])
            ]
        except Exception as error:  # the binding has no exceptions of its own
            raise ConsumerError(
                f"cannot read the waiting records in {path}: {error}. "
                "If they are lost, remove that folder, and they are read again from their topics"
            ) from None
        if changes and changes[0][0] == version[8:]:
            return _entries(db, changes[1:], identity)
        db.close()
    return None


def _entries(db: Any, later_changes: list[Any], identity: dict[str, Any]) -> Iterator[Any]:
    """A change lists the rows and the names that were added, and the names that were removed."""
    added = {key for _, rows, names, _ in later_changes for key in (*rows, *names)}
    removed = {key for *_, names in later_changes for key in names} - added
    with contextlib.closing(db):
        for key, value in db.get_column_family("rows").items():
            if key not in added and not _POSITION.unpack(key)[1]:
                yield _event(key, value, identity)
        names = db.get_column_family("names")
        unmatched = {
            key for keys in (names.keys(), removed) for key in keys if key[_NAME_BYTES] == _UNMATCHED
        } - added
        for key in names.keys():  # noqa: SIM118  # it is no dict
            name, kind, rest = key[:_NAME_BYTES], key[_NAME_BYTES], key[_NAME_BYTES + 1 :]
            if kind in (_LABEL, _SKIPPED) and key not in added:
                at, label = rest[: _POSITION.size], pickle.loads(rest[_POSITION.size :]) if kind == _LABEL else None
                timestamp, _, partition, offset = _POSITION.unpack(at)
                waits = name + bytes([_UNMATCHED]) + at in unmatched
                yield HeldLabel(timestamp, partition, offset, [name], [], 0, label, kind == _SKIPPED, waits)
        del names


def _event(position: bytes, row: bytes, identity: dict[str, Any]) -> WaitingEvent:
    """A row has the number of its names, the names, and a pickle. Plain JSON was kept as it came."""
    timestamp, _, partition, offset = _POSITION.unpack(position)
    end = 1 + row[0] * _NAME_BYTES
    names = [row[at : at + _NAME_BYTES] for at in range(1, end, _NAME_BYTES)]
    (_, key, value, *_), features, label, is_skipped, moment, said, last_label = pickle.loads(row[end:])
    if features is None:
        features = parse_json(value)
        for option in ("label", "id_field", "time_field"):
            if identity.get(option):
                take(features, identity[option])
    (prediction, probabilities), acted, memo = said or ((None, None), None, None)
    own = key, pack(features), label, is_skipped, moment
    return WaitingEvent(
        timestamp, partition, offset, names, [], 0, *own, prediction, probabilities, acted, memo, last_label
    )
