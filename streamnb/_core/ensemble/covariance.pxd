cimport cython
from libc.math cimport log, sqrt

from streamnb._core.columns.rows cimport as_int
from streamnb._core.ensemble.memory cimport Memory

cdef Py_ssize_t MAX_WIDTH, MAX_CELLS
cdef double HORIZON, POOLING, SHRINKAGE, RIDGE, POOLED_CAUTION, FREEDOM, REACH

@cython.final
cdef class Covariance:
    cdef Memory memory
    cdef Py_ssize_t width, learnt_width, fitted, numeric, scanned
    cdef long long next_fit
    cdef int[::1] axes
    cdef double[::1] weights, moments, log_peaks, point, gaps
    cdef double[:, ::1] means
    cdef double[:, :, ::1] squares, factors

    @cython.locals(weights="double[::1]", moments="double[::1]", log_peaks="double[::1]", means="double[:, ::1]",
                   squares="double[:, :, ::1]", factors="double[:, :, ::1]", width=Py_ssize_t, groups=Py_ssize_t)
    cdef reserve(self, Py_ssize_t classes)
    @cython.locals(value=double, axis=Py_ssize_t)
    cdef void read(self) noexcept
    cdef void find_gaps(self, Py_ssize_t group) noexcept
    cdef double share_of(self, Py_ssize_t group, double weight, double moment) noexcept
    @cython.locals(j=Py_ssize_t)
    cdef void add_square(self, Py_ssize_t group, double keep, double share) noexcept
    @cython.locals(known=bint)
    cdef void learn(self, Py_ssize_t slot, double weight, double moment, Py_ssize_t classes) noexcept
    @cython.locals(j=Py_ssize_t, k=Py_ssize_t)
    cdef void fit(self, Py_ssize_t group) noexcept
    @cython.locals(shape=Py_ssize_t, j=Py_ssize_t, used=Py_ssize_t, distance=double, step=double, density=double)
    cdef bint score(self, bint pooled, double[::1] scores, Py_ssize_t classes) noexcept
