cimport cython
from libc.math cimport NAN, copysign, log1p
from libc.stdint cimport int64_t

from streamnb._core.calibrated.buckets cimport Buckets, band_of, bucket_at, bucket_of, rank_of
from streamnb._core.calibrated.hashed cimport HashedCounts
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.drafts cimport Drafts
from streamnb._core.columns.gaussian cimport MEAN, VARIANCE, WEIGHT, Gaussian

cdef double STRAY_SHARE, OWN_SHARE, OWN_SAMPLES, SMOOTHING, LARGEST_CODE
cdef Py_ssize_t NO_BAND, MARKED_BANDS

cdef inline int64_t as_int(double number) noexcept:
    return <int64_t>number

cdef bint is_code(double number) noexcept
cdef unsigned long long code_key(double number) noexcept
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

@cython.final
cdef class NumberTerms:
    cdef Drafts gaussians, lognormals, buckets, codes

cdef class Numbers(Column):
    cdef object settings
    cdef double alpha
    cdef readonly list levels
    cdef readonly HashedCounts buckets, codes
    cdef readonly Buckets layout
    cdef Level top, body, spare
    cdef Py_ssize_t rare_band, last_bucket, last_band, bands
    cdef bint has_learnt
    cdef double body_share, surveyed_at, last_number, last_logarithm, last_code
    cdef int64_t code_place
    cdef Py_ssize_t emptied_codes

    cdef double present(self, Py_ssize_t slot) noexcept
    @cython.locals(level=Level, place=Py_ssize_t)
    cdef reserve_level(self, Py_ssize_t band)
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(level=Level, index=Py_ssize_t)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.final
    cdef inline void look_at(self, double number) noexcept
    @cython.locals(live=Py_ssize_t, index=int64_t, place=int64_t)
    @cython.final
    cdef inline Py_ssize_t learn_code(self, double number, Py_ssize_t slot, double weight) noexcept
    @cython.locals(whole=Level, is_new=bint)
    @cython.final
    cdef Level survey(self)
    @cython.locals(level=Level)
    @cython.final
    cdef inline Level level(self, Py_ssize_t index)
    @cython.locals(index=Py_ssize_t)
    @cython.final
    cdef inline Py_ssize_t level_up_to(self, Py_ssize_t band) except -2
    @cython.locals(last=Py_ssize_t, common=Py_ssize_t, top=Py_ssize_t, highest=Py_ssize_t)
    @cython.final
    cdef Level find_top(self)
    @cython.final
    cdef Py_ssize_t without_rare_bands(self, Py_ssize_t top) except -1
    @cython.locals(upper=Gaussian, lower=Gaussian, balance=double, is_usual=bint)
    @cython.final
    cdef bint belongs_to_classes(self, Py_ssize_t index) except -1
    @cython.locals(layout=Buckets, body=Level, small=Level, below=Py_ssize_t, row=Py_ssize_t, index=Py_ssize_t,
                   stray=Py_ssize_t, start=Py_ssize_t, cell=Py_ssize_t, slot=Py_ssize_t, weight=double, value=double)
    @cython.final
    cdef Level without_strays(self, Level level)
    @cython.final
    cdef Level copy_of(self, Level level)
    @cython.locals(body=Level, bucket=Py_ssize_t)
    @cython.final
    cdef int draft(self, double number, NumberTerms terms, Py_ssize_t place) except -1
    @cython.locals(i=Py_ssize_t)
    @cython.final
    cdef void draft_stray(self, Py_ssize_t bucket, Drafts curves, Py_ssize_t place) noexcept
    @cython.locals(whole=Gaussian, plain=Py_ssize_t, logged=Py_ssize_t, c=Py_ssize_t)
    @cython.final
    cdef int draft_curves(self, Level body, double number, NumberTerms terms, Py_ssize_t place) except -1
    @cython.final
    cdef bint is_beyond_curves(self, Py_ssize_t bucket, Level body) noexcept
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(level=Level)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.locals(gone=Py_ssize_t)
    cdef Py_ssize_t prune(self, item) except -1
    cdef bint emptied
