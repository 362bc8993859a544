from libc.stdint cimport int64_t

from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport Clock

cdef class Column:
    cdef readonly Classes classes
    cdef readonly Clock clock
    cdef public int node
    cdef bint reserves

    cdef double present(self, Py_ssize_t slot) noexcept
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef int prefetch(self, item, int step) except -1
    cdef int score(self, double number, item) except -1
    cdef bint recognises(self, item) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cdef int64_t locate(self, item, Py_ssize_t slot) except -2
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
