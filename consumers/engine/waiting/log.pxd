cimport cython

from streamnb.consumers.engine.waiting.entries cimport encode_entry
from streamnb.consumers.engine.waiting.name_index cimport NameIndex, hash_of

cdef long long BLOCK_ENTRIES, _BLOCK_BYTES, _UNWRITTEN_BLOCKS, _INDEX_MASK

@cython.locals(first=Py_ssize_t, start=Py_ssize_t, end=Py_ssize_t)
cdef bytes _bytes_in(bytes block, Py_ssize_t place)
cdef _entry_in(bytes block, Py_ssize_t place)

@cython.final
cdef class Log:
    cdef object _database, _name, _table, _select, _stored, _held, _ended, _open, _listed
    cdef long long _remembered, _end, _block_bytes, _last_read, _first_block, _ended_names, _newest, _waiting_from
    cdef bytes _last_block
    cdef list _block, _queue, _unqueued
    cdef dict _unwritten, _read_ahead
    cdef NameIndex _index
    cdef bint _open_is_queued

    @cython.locals(listed="long long[::1]", i=Py_ssize_t)
    cdef _load(self, oldest)
    @cython.locals(timestamp=cython.longlong, newest=cython.longlong, names=list, links=list, data=bytes,
                   address=cython.longlong, code=cython.longlong, i=Py_ssize_t)
    cpdef append(self, entry, bint waits)
    @cython.locals(low=cython.longlong, end=cython.longlong)
    cpdef Py_ssize_t latest(self, bytes name) except -2
    cpdef Py_ssize_t before(self, entry, bytes name) except -2
    @cython.locals(number=cython.longlong)
    cpdef entry(self, long long address)
    @cython.locals(address=cython.longlong, written=cython.longlong, blocks=dict)
    cpdef read_ahead(self, list names)
    cpdef first_waiting(self)
    cpdef take_first(self)
