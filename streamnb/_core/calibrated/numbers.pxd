cimport cython
from libc.math cimport copysign, ilogb, ldexp, log1p
from libc.stdint cimport int64_t

from streamnb._core.calibrated.hashed cimport HashedCounts, Likelihood
from streamnb._core.columns.column cimport EXTREME, Column
from streamnb._core.columns.gaussian cimport MEAN, VARIANCE, WEIGHT, Gaussian

cdef Py_ssize_t LEAST_OCTAVE, BAND
cdef double ROOT_TWO, STRAY_SHARE, NARROW, SMOOTHING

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
    cdef Gaussian spare
    cdef readonly double extreme

    @cython.locals(level=Level, place=Py_ssize_t)
    cpdef reserve_level(self, Py_ssize_t band)
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(level=Level, below=Level, found=Py_ssize_t, plain=Py_ssize_t, logs=Py_ssize_t)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.locals(is_own=bint)
    cdef bint is_spoilt(self, Level level, Level below) noexcept
    @cython.locals(level=Level, lower=Level, enough=double, i=Py_ssize_t)
    cdef Level bulk(self)
    cdef int score_gaussian(self, double number) except -1
    cdef int score_lognormal(self, double number) except -1
    @cython.locals(level=Level, strays=Level, whole=Gaussian)
    cdef int score_bulk(self, double number, bint is_logged) except -1
    @cython.locals(level=Level, strays=Level)
    cdef Level small_strays(self, Level bulk, Py_ssize_t band)
    @cython.locals(rest=Gaussian, c=Py_ssize_t, moment=Py_ssize_t, weight=double, left=double)
    cdef Gaussian without(self, Gaussian whole, Gaussian strays)
    cdef int score_bucket(self, double number) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(level=Level)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
    cdef bint emptied
