cimport cython
from libc.math cimport log
from libc.stdint cimport int64_t

from streamnb._core.columns.column cimport Column
from streamnb._core.columns.vocabulary cimport Vocabulary

cdef double presence(double count, double samples, double alpha) noexcept
@cython.locals(at=cython.longlong)
cpdef add_rows(const long long[::1] starts, const int[::1] columns, const double[::1] counts,
               const int[::1] groups, const double[::1] weights, double[:, ::1] sums, Py_ssize_t width)

cdef class Counts(Column):
    cdef double alpha
    cdef readonly Vocabulary vocabulary

    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef int prefetch(self, item, int step) except -1
    cdef int score(self, double number, item) except -1
    cdef void score_row(self, double number, item, double total) noexcept
    cdef double laplace(self, double count, double total) noexcept
    cdef double grand_total(self) noexcept
    cpdef token_scores(self, list tokens, double[:, ::1] scores)
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cdef int64_t locate(self, item, Py_ssize_t slot) except -2
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
    cpdef double probability(self, token, Py_ssize_t slot) except -1
    cdef int score_slope(self, token) except -1

cdef class PooledCounts(Counts):
    cdef void score_row(self, double number, item, double total) noexcept

cdef class Complement(Counts):
    cdef void score_row(self, double number, item, double total) noexcept
