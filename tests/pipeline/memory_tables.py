"""The join's tables in memory, for tests that open them thousands of times."""

import bisect

from streamnb.consumers.pipeline.late.tables import NAMES, TABLES


class MemoryTables:
    def __init__(self):
        self.clear()

    def clear(self):
        self.rows = {table: {} for table in TABLES}
        self._sorted = {}

    def write(self, puts, deletes):
        for table, keys in deletes.items():
            for key in keys:
                self.rows[table].pop(key, None)
        for table, pairs in puts.items():
            self.rows[table].update(pairs)
        self._sorted = {}

    def get(self, table, key):
        return self.rows[table].get(key)

    def keys(self, table, low, high, limit, backwards=False):
        keys = self._sorted.get(table) or self._sorted.setdefault(table, sorted(self.rows[table]))
        found = keys[bisect.bisect_left(keys, low) : bisect.bisect_left(keys, high)]
        return (found[::-1] if backwards else found)[: limit or None]

    def entries(self, name, limit):
        return [key[len(name) :] for key in self.keys(NAMES, name, name + b"\xff", limit)]

    def close(self):
        pass


class MemorySpill:
    """Like a disk, it outlasts whoever opened it."""

    def __init__(self):
        self.shards = {}

    def open(self, shard, memory):
        return self.shards.setdefault(shard, MemoryTables())

    def keep_only(self, shards):
        self.shards = {number: tables for number, tables in self.shards.items() if number in shards}

    def close(self):
        pass
