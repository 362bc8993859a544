cimport cython
from libc.math cimport INFINITY, log, nextafter, sqrt

from streamnb._core.columns.column cimport Column

cdef Py_ssize_t MAX_CELLS
cdef double JOINED_SHARE, NEIGHBOURHOOD_WEIGHT

cdef class Histogram(Column):
    cdef double alpha
    cdef readonly bint exact
    cdef Py_ssize_t size
    cdef double[::1] lows, highs, masses, totals
    cdef double[:, ::1] counts

    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
    cdef Py_ssize_t locate(self, double value) noexcept
    cdef bint contains(self, Py_ssize_t cell, double value) noexcept
    cdef double total(self) noexcept
    cdef void copy_cell(self, Py_ssize_t source, Py_ssize_t target, double share) noexcept
    cdef duplicate(self, Py_ssize_t cell)
    cdef insert(self, Py_ssize_t cell, double value)
    cdef split(self, Py_ssize_t cell, double value)
    @cython.locals(last=Py_ssize_t)
    cdef void compact(self) noexcept
    cdef Py_ssize_t learn(self, double number, item, Py_ssize_t slot, double weight) except -1
    cdef double gather(self, Py_ssize_t cell, Py_ssize_t step, double wanted) noexcept
    cdef int score(self, double number, item) except -1
    @cython.locals(kept=Py_ssize_t)
    cpdef rescale(self, double factor)
    @cython.locals(cell=Py_ssize_t)
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    cpdef unlearn(self, double number, item, Py_ssize_t slot, double weight)
