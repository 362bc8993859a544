cimport cython
from libc.math cimport exp, log

from streamnb._core.columns.column cimport Column
from streamnb._core.columns.drafts cimport Drafts

cdef enum:
    WEIGHT, MEAN, VARIANCE, BLUR

cdef Py_ssize_t TILE
cdef double TINY, TWO_PI

cdef double joined_mean(double mean, double other, double keep, double share) noexcept
cdef double joined_variance(double variance, double other, double delta, double keep, double share) noexcept
cdef double log_peak(double variance) noexcept
cdef double curvature(double variance) noexcept
cdef double log_density(double delta, double peak, double bend) noexcept

cdef class Moments(Column):
    cdef readonly double[:, ::1] moments

    @cython.final
    cdef inline void join(self, Py_ssize_t slot, double weight, double mean, double variance) noexcept
    @cython.final
    cdef inline void shift(self, Py_ssize_t slot, double total, double keep, double share, double mean,
                           double variance) noexcept
    @cython.final
    cdef void join_both(self, Moments twin, Py_ssize_t slot, double weight, double number, double other) noexcept
    @cython.final
    cdef void remove(self, Py_ssize_t slot, double weight, double number, double variance, double left) noexcept

cdef class Gaussian(Moments):
    cdef double var_prior, var_smoothing, ddof
    cdef double pooled_weight, pooled_mean, pooled_variance, centre, spread

    cdef double present(self, Py_ssize_t slot) noexcept
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.final
    cdef inline double degrees(self, Py_ssize_t slot) noexcept
    @cython.locals(heaviest=Py_ssize_t, c=Py_ssize_t, total=double, shift=double, blur=double, variance=double)
    @cython.final
    cdef inline bint pool(self, Py_ssize_t size) noexcept
    @cython.final
    cdef inline void shape(self, Py_ssize_t slot) noexcept
    cdef int score(self, double number, item) except -1
    @cython.final
    cdef inline int score_classes(self, double number, Py_ssize_t size) noexcept
    @cython.final
    cdef Py_ssize_t draft(self, double number, Drafts drafts, Py_ssize_t place) noexcept
    @cython.final
    cdef inline Py_ssize_t draft_classes(self, double number, Drafts drafts, Py_ssize_t place, Py_ssize_t size) noexcept
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cpdef rescale(self, double factor)

cpdef learn_block(const double[:, ::1] rows, Py_ssize_t width, const int[::1] slots, const double[::1] weights,
                  double[:, :, ::1] moments)
cpdef learn_full_block(const double[:, ::1] rows, Py_ssize_t width, const int[::1] slots,
                       const double[::1] weights, double[:, :, ::1] moments)
@cython.locals(column="double[::1]", sums="double[:, ::1]", tile=Py_ssize_t, start=Py_ssize_t, height=Py_ssize_t)
cpdef bint score_block(const double[:, ::1] rows, const double[:, :, ::1] shapes, const double[::1] prior,
                       double[:, ::1] scores) except -1
