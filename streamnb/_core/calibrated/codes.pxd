cimport cython
from libc.stdint cimport int64_t

from streamnb._core.calibrated.hashed cimport HashedCounts, Likelihood
from streamnb._core.classes cimport Classes

cdef double LARGEST, SMOOTHING

cdef inline int64_t as_int(double number) noexcept:
    return <int64_t>number

cdef bint is_code(double number) noexcept
cdef unsigned long long code_key(double number) noexcept

@cython.final
cdef class Codes:
    cdef Classes classes
    cdef double alpha
    cdef readonly HashedCounts counts
    cdef Py_ssize_t emptied

    cdef int reserve(self, double number, Py_ssize_t slot) except -1
    @cython.locals(live=Py_ssize_t, index=int64_t)
    cdef Py_ssize_t learn(self, double number, Py_ssize_t slot, double weight) noexcept
    cdef int score(self, double number, Likelihood likelihood) except -1
    @cython.locals(live=Py_ssize_t)
    cdef void unlearn(self, double number, Py_ssize_t slot, double weight) noexcept
    @cython.locals(gone=Py_ssize_t)
    cdef Py_ssize_t prune(self) except -1
