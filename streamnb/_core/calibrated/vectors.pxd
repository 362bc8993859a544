cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int64_t

from streamnb._core.calibrated.whitening cimport Whitening
from streamnb._core.columns.column cimport Column
from streamnb._core.wide cimport dot, mix_in, onward

cdef Py_ssize_t MAX_AGE, FEW_CLASSES

cdef class Vectors(Column):
    cdef readonly Py_ssize_t width
    cdef Py_ssize_t block, queued
    cdef long long samples, age
    cdef readonly double total
    cdef double length
    cdef readonly double[::1] weights, squares, spread
    cdef double[::1] means, gaps, point, queue, centres, lengths, products
    cdef int[::1] is_whitened
    cdef readonly Whitening whitening
    cdef bint is_stale
    cdef object measured

    @cython.locals(weights="double[::1]", squares="double[::1]", means="double[::1]", centres="double[::1]",
                   lengths="double[::1]", products="double[::1]", is_whitened="int[::1]")
    cpdef widen(self)
    cdef refresh(self)
    @cython.locals(values="const double[::1]", place=Py_ssize_t)
    cdef int64_t locate(self, item, Py_ssize_t slot) except -2
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    @cython.locals(moves_origin=bint)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    @cython.locals(held=double, left=double, total=double, keep=double, share=double, mean=double, gap=double,
                   first=Py_ssize_t)
    cdef void join(self, Py_ssize_t slot, double weight, double square, const double[::1] values, Py_ssize_t at) noexcept
    @cython.locals(row=Py_ssize_t, start=Py_ssize_t, i=Py_ssize_t)
    @cython.final
    cdef void add_to_spread(self, double keep, double share) noexcept
    @cython.locals(whitening=Whitening, is_new=bint)
    cpdef bint measure(self, bytes item) except -1
    @cython.locals(noise=double)
    cpdef double distance(self, Py_ssize_t slot) noexcept
    cpdef double cosine(self, Py_ssize_t slot) noexcept
    cdef int score(self, double number, item) except -1
    cdef bint score_term(self, bytes item, bint by_angle) except -1
    @cython.locals(apart=double, count=double, scale=double)
    cdef void score_distance(self) noexcept
    cdef void score_angle(self) noexcept
    cdef double present(self, Py_ssize_t slot) noexcept
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
