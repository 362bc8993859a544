cimport cython
from libc.math cimport sqrt

from streamnb._core.wide cimport dot, onward

cdef Py_ssize_t MAX_BLOCK

cpdef Py_ssize_t block_of(Py_ssize_t width) noexcept

@cython.final
cdef class Whitening:
    cdef readonly double[::1] origin, factor
    cdef Py_ssize_t width, block

    @cython.locals(factor="double[::1]", work="double[::1]", row=Py_ssize_t, first_row=Py_ssize_t, start=Py_ssize_t,
                   i=Py_ssize_t, j=Py_ssize_t, left=double, is_sound=bint)
    cpdef factorise(self, const double[::1] least)
    @cython.locals(i=Py_ssize_t)
    cdef Py_ssize_t solve(self, Py_ssize_t row, double *values, Py_ssize_t size) noexcept
    @cython.locals(i=Py_ssize_t, row=Py_ssize_t, start=Py_ssize_t)
    cdef double whiten(self, const double[::1] source, double[::1] target, Py_ssize_t at) noexcept
