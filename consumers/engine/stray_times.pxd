cdef class StreamTime:
    cdef readonly object mark
    cdef readonly double leap, _latest, _present
    cdef object _now
    cdef list _saved
    cdef bint _fades

    cpdef bint follows_on(self, double seconds) except -1
    cdef _move_to(self, double seconds)
