cimport cython

from streamnb.consumers.engine.waiting.log cimport Log

cpdef bint is_later(label, other) except -1
cdef list _find(Log log, bytes name, long long first, long long last, Py_ssize_t limit)

@cython.final
cdef class Join:
    cdef readonly Log events, labels
    cdef readonly object store
    cdef readonly long long wait, oldest_event, oldest_label
    cdef public long long waiting_labels
    cdef list _shorter_waits

    cpdef add_event(self, event)
    cpdef add_label(self, label)
    @cython.locals(labels=Log, first=cython.longlong)
    cpdef latest_label(self, event)
    cdef bint _belongs(self, event, entry, bytes name) except -1
    cpdef list events_of(self, label, Py_ssize_t limit)
    cpdef bint has_due(self, long long now) noexcept
    cpdef bint advance(self, long long now) except -1
    cpdef take_due(self)
    cdef Py_ssize_t _wait_of(self, first, second) except? -1
