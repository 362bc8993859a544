cimport cython
from libc.math cimport INFINITY, exp2, sqrt
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from streamnb._core.columns.gaussian cimport BLUR, MEAN, VARIANCE, WEIGHT, Moments

cdef Py_ssize_t LEAST_OCTAVE
cdef double UNKNOWN, ENOUGH, REACH, FEW, LEAST_CODE, CODE_VARIANCE, CODE_SHARE

# The floor of 2·log2|x|, from its exponent and whether its mantissa reaches that of √2.
cdef inline Py_ssize_t half_octaves(double x) noexcept:
    cdef int64_t bits = 0
    memcpy(&bits, &x, 8)
    return 2 * (((bits >> 52) & 0x7FF) - 1023) + ((bits & 0xFFFFFFFFFFFFFLL) >= 0x6A09E667F3BCDLL)

cdef Py_ssize_t bucket_of(double number) noexcept
cpdef Py_ssize_t band_of(Py_ssize_t bucket) noexcept
cpdef long rank_of(long bucket) noexcept
cdef long bucket_at(long rank) noexcept
cdef double value_in(long rank, double position) noexcept
@cython.locals(share=double)
cdef double safe_share(double gap, double reach, double widest) noexcept

@cython.final
cdef class Buckets(Moments):
    cdef readonly Py_ssize_t size, low, high
    cdef Py_ssize_t promised, bottom_band, top_band
    cdef readonly int[::1] ranks
    cdef bint may_have_unknown, is_judged
    cdef double slack
    cdef Py_ssize_t inner_low, inner_high

    @cython.locals(low=Py_ssize_t, size=Py_ssize_t, half=Py_ssize_t)
    cdef Py_ssize_t row_for(self, long rank) noexcept
    @cython.locals(moments="double[:, ::1]", ranks="int[::1]")
    cdef int make_room(self) except -1
    @cython.locals(moment=Py_ssize_t)
    cdef void move(self, Py_ssize_t source, Py_ssize_t target) noexcept
    @cython.locals(source=Py_ssize_t, is_unknown=bint)
    cdef Py_ssize_t add(self, long rank, double weight, double mean, double variance) noexcept
    @cython.locals(is_repeat=bint, is_inner=bint)
    cdef void count(self, Py_ssize_t bucket, double number, double weight) noexcept
    @cython.locals(target=Py_ssize_t)
    cdef void subtract(self, double number, double weight) noexcept
    cdef inline Py_ssize_t band(self, Py_ssize_t row) noexcept
    @cython.locals(row=Py_ssize_t, total=double)
    cdef double weight_of(self, Py_ssize_t start, Py_ssize_t stop) noexcept
    @cython.locals(mean=double, variance=double)
    cdef inline double variance(self, Py_ssize_t row) noexcept
    cdef inline bint is_one_value(self, Py_ssize_t row) noexcept
    cdef bint is_sentinel(self, Py_ssize_t row) noexcept
    cdef inline bint varies(self, Py_ssize_t row) noexcept
    cdef inline Py_ssize_t beyond(self, Py_ssize_t row, Py_ssize_t step, Py_ssize_t most) noexcept
    cdef inline double gap(self, Py_ssize_t row, Py_ssize_t other) noexcept
    @cython.locals(row=Py_ssize_t, low=Py_ssize_t, high=Py_ssize_t, is_one_sided=bint)
    cdef bint find_body(self, Py_ssize_t least, Py_ssize_t most) noexcept
    @cython.locals(row=Py_ssize_t, has_unknown=bint)
    cdef bint knows_enough(self) noexcept
    cdef Py_ssize_t first_varied(self, Py_ssize_t row, Py_ssize_t step, Py_ssize_t least, Py_ssize_t most) noexcept
    @cython.locals(best=Py_ssize_t, row=Py_ssize_t, smallest=double)
    cdef Py_ssize_t closest_to_another(self, Py_ssize_t most) noexcept
    @cython.locals(left=Py_ssize_t, right=Py_ssize_t, below=double, above=double)
    cdef void grow(self, Py_ssize_t most) noexcept
    @cython.locals(row=Py_ssize_t, weight=double, mean=double, square=double, scale=double, origin=double,
                   share=double, offset=double, span=double, deviations=double, reach=double)
    cdef bint reaches(self, double gap) noexcept
    @cython.locals(inside=double, outside=double, heaviest=double, row=Py_ssize_t)
    cdef bint is_minority(self, Py_ssize_t most) noexcept
    cdef void begin_search(self) noexcept
    cdef bint exceeds(self, double weight, double limit) noexcept
    cdef Py_ssize_t last_within(self, Py_ssize_t row, Py_ssize_t step, Py_ssize_t most) noexcept
    cdef bint spans(self, Py_ssize_t bucket) noexcept
    @cython.locals(row=Py_ssize_t, step=Py_ssize_t, below=Py_ssize_t, above=Py_ssize_t, inner=Py_ssize_t,
                   outer=Py_ssize_t, is_nearer=bint)
    cdef double stand_in(self, double number) noexcept
    @cython.locals(near=double, far=double, value=double)
    cdef double outermost(self, Py_ssize_t row, Py_ssize_t step) noexcept
