"""A machine's waiting records in memory, for tests that open them thousands of times. SQLite is the real one."""

import sqlite3

from streamnb.consumers.engine.waiting.database import DamagedStore, Database
from streamnb.consumers.engine.waiting.store import entries_of


class _Lasting(sqlite3.Connection):
    def close(self):
        self.rollback()


class _MemoryDatabase(Database):
    def __init__(self, disk):
        super().__init__(None, 1 << 20)
        self._disk = disk

    def _connect(self):
        return self._disk.connection

    def run(self, statement, values=()):
        if self._disk.damaged:
            self.close()
            self._disk.wipe()
            raise DamagedStore("a checksum does not match")
        return super().run(statement, values)

    def commit(self, sync):
        self._disk.step("write_tables")
        super().commit(sync)
        if sync:
            self._disk.sync()
        self._disk.step("wrote_tables")


class Disk:
    """It stands in for a `WaitingFolder`, and outlasts whoever opened it."""

    location = None

    def __init__(self):
        self.step = lambda name: None
        self.was_harmed = False
        self.database = _MemoryDatabase(self)
        self.wipe()

    def wipe(self):
        self.connection = sqlite3.connect(":memory:", isolation_level=None, factory=_Lasting)
        self.damaged, self._synced = False, None

    def sync(self):
        self._synced = self.connection.serialize()

    def lose_power(self):
        """What was written since the last sync is gone."""
        synced = self._synced
        self.database.close()
        self.wipe()
        if synced:
            self.connection.deserialize(synced)
            self._synced = synced

    def waiting_in(self, shard):
        """What `export` would read, while the daemon runs."""
        copy = Disk()
        if self.connection.execute("PRAGMA page_count").fetchone()[0]:  # an empty one cannot be serialised
            copy.connection.deserialize(self.connection.serialize())
        return entries_of(copy.database, 0, shard.join.version)

    def elsewhere(self, shard, number):
        return shard.carried and shard.carried()

    def remove_migrated(self, number):
        pass

    def remove_former(self, shard):
        pass

    def close(self):
        self.database.close()
