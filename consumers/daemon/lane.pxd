cimport cython

from streamnb.consumers.engine.backlog cimport Backlog

cdef long long _LOOK_AHEAD_BYTES, _SKEW_MS, _DAY_MS

@cython.final
cdef class Lane(Backlog):
    cdef readonly bint has_labels
    cdef readonly long long oldest, last_time, time
    cdef public long long known_end, taken
    cdef long long _rank
    cdef object _times, _lows
    cdef Py_ssize_t _bytes

    @cython.locals(has_room=bint, time=cython.longlong)
    cpdef bint fill(self, long long now) except -1
    cpdef bint is_empty(self) except -1
    cpdef bint comes_before(self, Lane other) noexcept
    cpdef drop_first(self)
