cimport cython

from streamnb._core.wide cimport add_logs, onward

@cython.final
cdef class Drafts:
    cdef Py_ssize_t size, width
    cdef int[::1] places
    cdef double[::1] scores, factors

    @cython.locals(places="int[::1]", scores="double[::1]", factors="double[::1]")
    cdef int start(self, Py_ssize_t most, Py_ssize_t width) except -1
    cdef Py_ssize_t add(self, Py_ssize_t place) noexcept
    cdef void finish(self) noexcept
