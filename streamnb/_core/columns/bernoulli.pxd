cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int64_t

from streamnb._core.columns.counts cimport Counts, presence

cdef double RARE
cdef Py_ssize_t TERMS

cdef class Bernoulli(Counts):
    cdef double[::1] samples, yardsticks, certain
    cdef double[:, ::1] power_sums
    cdef long long[::1] places
    cdef list frequent
    cdef bint stale

    cdef double present(self, Py_ssize_t slot) noexcept
    cdef double reach(self, Py_ssize_t slot) noexcept
    @cython.locals(k=Py_ssize_t)
    cdef tally(self, Py_ssize_t slot, Py_ssize_t cell, double count, double sign)
    cdef rebuild(self)
    @cython.locals(cell=Py_ssize_t, k=Py_ssize_t)
    cdef catch_up(self, Py_ssize_t slot)
    cdef void retally(self, Py_ssize_t slot, Py_ssize_t cell, double before) noexcept
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    cdef fit_places(self, Py_ssize_t size)
    @cython.locals(added=Py_ssize_t)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef int prefetch(self, item, int step) except -1
    cdef int score(self, double number, item) except -1
    cdef bint recognises(self, item) except -1
    cdef void score_row(self, double number, item, double total) noexcept
    cdef int score_token(self, token) except -1
    cdef int score_slope(self, token) except -1
    cdef drop_absent_term(self, token)
    cdef double chance(self, Py_ssize_t slot, double count) noexcept
    cdef double log_absent(self, Py_ssize_t slot, double count, double sign) noexcept
    @cython.locals(cell=Py_ssize_t, cells=list, total=double, k=Py_ssize_t)
    cpdef score_absent(self, list present)
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cdef int64_t locate(self, item, Py_ssize_t slot) except -2
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
    cpdef double probability(self, token, Py_ssize_t slot) except -1
