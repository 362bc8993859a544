cimport cython
from libc.math cimport copysign, ilogb, ldexp, log1p
from libc.stdint cimport int64_t

from streamnb._core.calibrated.hashed cimport HashedCounts, Likelihood
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.gaussian cimport WEIGHT, Gaussian

cdef Py_ssize_t LEAST_OCTAVE, BAND
cdef double ROOT_TWO, STRAY_SHARE, SMOOTHING

@cython.locals(octave=Py_ssize_t)
cdef Py_ssize_t bucket_of(double number) noexcept
cpdef Py_ssize_t band_of(Py_ssize_t bucket) noexcept
cdef double logarithm(double number) noexcept

@cython.final
cdef class Level:
    cdef readonly Py_ssize_t band
    cdef readonly Gaussian plain, logs

    @cython.locals(total=double)
    cdef double weight(self) noexcept

cdef class Numbers(Column):
    cdef object settings
    cdef double alpha
    cdef readonly list levels
    cdef readonly HashedCounts buckets
    cdef Likelihood likelihood

    @cython.locals(level=Level, place=Py_ssize_t)
    cpdef reserve_level(self, Py_ssize_t band)
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(level=Level)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.locals(level=Level, lower=Level, enough=double, i=Py_ssize_t)
    cdef Level bulk(self)
    cdef int score_gaussian(self, double number) except -1
    cdef int score_lognormal(self, double number) except -1
    cdef int score_bucket(self, double number) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(level=Level)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
    cdef bint emptied
