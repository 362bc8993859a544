cimport cython

from streamnb.consumers.pipeline.backlog cimport Backlog

cdef Py_ssize_t _LOOK_AHEAD_BYTES

@cython.final
cdef class Lane(Backlog):
    cdef readonly bint has_labels
    cdef readonly object ahead
    cdef readonly long long oldest, last_time
    cdef object _times, _lows
    cdef Py_ssize_t _bytes

    @cython.locals(record=tuple, has_room=bint)
    cpdef bint fill(self, long long now) except -1
    cpdef tuple rank(self)
    cpdef drop_first(self)
