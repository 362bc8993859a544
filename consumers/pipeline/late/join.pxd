cimport cython

from streamnb.consumers.pipeline.late.store cimport Store, position_in, time_at

cdef int EVENT, LABEL, SKIPPED, UNMATCHED

cpdef bytes name_of(key)
cdef tuple _label_in(bytes entry)

@cython.final
cdef class Join:
    cdef readonly long long wait, oldest_event, oldest_label, waiting_labels
    cdef public long long unmatched
    cdef Store _store
    cdef object _upcoming
    cdef list _shorter_waits

    cpdef add_event(self, bytes at, list names, bytes content)
    cpdef add_label(self, bytes at, bytes name, label)
    cdef _add_row(self, bytes at, list names, bytes content)
    @cython.locals(value=bytes, size=Py_ssize_t, i=Py_ssize_t)
    cpdef tuple row(self, bytes at)
    @cython.locals(time=cython.longlong, latest=bytes)
    cpdef tuple latest_label(self, bytes event, list names)
    @cython.locals(store=Store, time=cython.longlong, first=cython.longlong, last=cython.longlong)
    cpdef list events_to_check(self, bytes at, bytes name, label, long long rivals_until)
    cpdef bint has_due(self, long long now) noexcept
    @cython.locals(at=bytes)
    cpdef bytes next_due(self, long long now, has_time)
    cdef void _move_to(self, long long time) noexcept
