cimport cython
from libc.math cimport log

from streamnb._core.classes cimport Classes
from streamnb._core.columns.column cimport Column

cdef double ROUNDING

@cython.locals(classes=Classes)
cdef bint is_ever_absent(Column column) noexcept
@cython.locals(classes=Classes, had=double, total=double, strength=double, present=double)
cdef void score_presence(Column column, double alpha) noexcept

@cython.final
cdef class Presence:
    cdef Classes classes
    cdef double[::1] samples
    cdef bint is_noted

    cdef void note(self) noexcept
    cdef void add(self, Py_ssize_t slot, double weight) noexcept
    cdef void subtract(self, Py_ssize_t slot, double weight) noexcept
