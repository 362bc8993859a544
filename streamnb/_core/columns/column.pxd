from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport Clock

cdef class Column:
    cdef readonly Classes classes
    cdef readonly Clock clock
    cdef public int node

    cdef Py_ssize_t learn(self, double number, item, Py_ssize_t slot, double weight) except -1
    cdef int prefetch(self, item, int step) except -1
    cdef int score(self, double number, item) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cpdef unlearn(self, double number, item, Py_ssize_t slot, double weight)
