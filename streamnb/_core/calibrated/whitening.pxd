cimport cython
from libc.math cimport sqrt

cdef Py_ssize_t MAX_BLOCK

cpdef Py_ssize_t block_of(Py_ssize_t width) noexcept
@cython.locals(a=double, b=double, c=double, d=double, e=double, f=double, g=double, h=double, total=double,
               k=Py_ssize_t, _=Py_ssize_t)
cdef double dot(const double[::1] left, Py_ssize_t i, const double[::1] right, Py_ssize_t j, Py_ssize_t size) noexcept

@cython.final
cdef class Whitening:
    cdef readonly double[::1] origin, factor
    cdef Py_ssize_t width, block

    @cython.locals(factor="double[::1]", work="double[::1]", row=Py_ssize_t, first_row=Py_ssize_t, start=Py_ssize_t,
                   i=Py_ssize_t, j=Py_ssize_t, left=double, is_sound=bint)
    cpdef factorise(self, const double[::1] least)
    @cython.locals(factor="double[::1]", i=Py_ssize_t)
    cdef Py_ssize_t solve(self, Py_ssize_t row, double[::1] values, Py_ssize_t at, Py_ssize_t size) noexcept
    @cython.locals(i=Py_ssize_t, row=Py_ssize_t, start=Py_ssize_t)
    cdef double whiten(self, const double[::1] source, double[::1] target, Py_ssize_t at) noexcept
