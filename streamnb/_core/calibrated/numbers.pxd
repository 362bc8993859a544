cimport cython
from libc.math cimport copysign, log, log1p
from libc.stdint cimport int64_t

from streamnb._core.calibrated.buckets cimport Buckets, band_of, bucket_at, bucket_of, rank_of
from streamnb._core.calibrated.codes cimport Codes
from streamnb._core.calibrated.hashed cimport HashedCounts, Likelihood
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.gaussian cimport MEAN, VARIANCE, WEIGHT, Gaussian

cdef double STRAY_SHARE, OWN_SHARE, OWN_SAMPLES, SMOOTHING

cdef double logarithm(double number) noexcept

@cython.final
cdef class Level:
    cdef readonly Py_ssize_t band
    cdef readonly Gaussian plain, logs

    @cython.locals(total=double)
    cdef double weight(self) noexcept
    @cython.locals(moment=Py_ssize_t)
    cdef void copy(self, Level other) noexcept

cdef void take_out(Gaussian gaussian, Py_ssize_t slot, double weight, double mean, double variance) noexcept

cdef class Numbers(Column):
    cdef object settings
    cdef double alpha
    cdef readonly list levels
    cdef readonly HashedCounts buckets
    cdef readonly Codes codes
    cdef Likelihood likelihood
    cdef readonly Buckets layout
    cdef Level body, spare
    cdef double body_share, surveyed_at

    cdef double present(self, Py_ssize_t slot) noexcept
    @cython.locals(level=Level, place=Py_ssize_t)
    cpdef reserve_level(self, Py_ssize_t band)
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(level=Level)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.final
    cdef Level survey(self)
    @cython.locals(level=Level)
    @cython.final
    cdef inline Level level(self, Py_ssize_t index)
    @cython.final
    @cython.locals(index=Py_ssize_t)
    cdef inline Py_ssize_t level_up_to(self, Py_ssize_t band) except -2
    @cython.locals(last=Py_ssize_t, common=Py_ssize_t, top=Py_ssize_t, highest=Py_ssize_t, body=Level)
    cdef Level find_body(self)
    cdef Py_ssize_t without_rare_bands(self, Py_ssize_t top) except -1
    @cython.locals(upper=Gaussian, lower=Gaussian, balance=double, is_usual=bint)
    cdef bint belongs_to_classes(self, Py_ssize_t index) except -1
    @cython.locals(layout=Buckets, body=Level, small=Level, below=Py_ssize_t, row=Py_ssize_t, index=Py_ssize_t,
                   stray=Py_ssize_t, start=Py_ssize_t, cell=Py_ssize_t, slot=Py_ssize_t, weight=double, value=double)
    cdef Level without_strays(self, Level level)
    cdef Level copy_of(self, Level level)
    cdef int score_gaussian(self, double number) except -1
    cdef int score_lognormal(self, double number) except -1
    @cython.locals(body=Level, gaussian=Gaussian, whole=Gaussian, unit=double, c=Py_ssize_t)
    cdef int score_body(self, double number, bint is_logged) except -1
    cdef bint is_beyond_curves(self, double stray, Level body) noexcept
    cdef int score_bucket(self, double number) except -1
    cdef int score_code(self, double number) except -1
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(level=Level)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef Py_ssize_t prune(self, item) except -1
    cdef bint emptied
