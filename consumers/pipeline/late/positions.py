# cython: boundscheck=True, wraparound=True
"""A record's place in record time, as bytes that sort: timestamp, topic, partition number and offset."""

import struct

Position = bytes

POSITION_BYTES = 21
END = b"\xff" * 32  # above every position
LATEST = 1 << 61  # a later timestamp counts as this, so that adding a wait cannot overflow

_LAYOUT = struct.Struct(">Q?IQ")
parts_of = _LAYOUT.unpack


def position(timestamp: int, is_label: bool, partition: int, offset: int) -> Position:
    return _LAYOUT.pack(timestamp if timestamp < LATEST else LATEST, is_label, partition, offset)


def start_of(timestamp: int) -> Position:
    """Below every position with that timestamp."""
    return max(timestamp, 0).to_bytes(8)
