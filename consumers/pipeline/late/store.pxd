cimport cython

cdef Py_ssize_t _FEW_ENTRIES
cdef list _KINDS

@cython.locals(time=cython.longlong, i=Py_ssize_t)
cpdef long long time_at(bytes data, Py_ssize_t start) except? -1
cpdef bytes position_in(bytes entry)

@cython.final
cdef class Store:
    cdef object _tables, _sequence
    cdef dict _rows, _cached, _cached_before, _crowded, _garbage, _swept, _released
    cdef list _listed
    cdef set _unlisted, _grown
    cdef Py_ssize_t _cache_size, _entries_to_sweep

    cpdef add_row(self, bytes at, bytes value)
    cpdef bytes row(self, bytes at)
    cpdef add_entry(self, bytes name, int kind, bytes rest)
    @cython.locals(entry=bytes, found=list)
    cpdef list entries(self, bytes name, int kind, long long first, long long last, Py_ssize_t limit)
    @cython.locals(entry=bytes, found=bytes)
    cpdef bytes last_entry(self, bytes name, int kind, long long first, long long last)
    cdef list _in_memory(self, bytes name)
    @cython.locals(key=bytes, start=Py_ssize_t)
    cdef list _released_among(self, list keys)
