cimport cython
from libc.math cimport INFINITY, log, nextafter, sqrt
from libc.stdint cimport int64_t

from streamnb._core.columns.column cimport Column

cdef Py_ssize_t MAX_CELLS
cdef double JOINED_SHARE, NEIGHBOURHOOD_WEIGHT

cdef class Histogram(Column):
    cdef double alpha
    cdef readonly bint exact
    cdef Py_ssize_t size, promised
    cdef double[::1] lows, highs, masses, totals
    cdef double[:, ::1] counts

    cdef double present(self, Py_ssize_t slot) noexcept
    @cython.locals(low=Py_ssize_t, high=Py_ssize_t, middle=Py_ssize_t)
    cdef Py_ssize_t cell_for(self, double value) noexcept
    cdef bint contains(self, Py_ssize_t cell, double value) noexcept
    cdef double total(self) noexcept
    cdef void copy_cell(self, Py_ssize_t source, Py_ssize_t target, double share) noexcept
    cdef void duplicate(self, Py_ssize_t cell) noexcept
    cdef void insert(self, Py_ssize_t cell, double value) noexcept
    cdef void split(self, Py_ssize_t cell, double value) noexcept
    @cython.locals(last=Py_ssize_t)
    cdef void compact(self) noexcept
    cdef int64_t reserve(self, double number, item, Py_ssize_t slot, double weight) except -2
    cdef make_room(self, Py_ssize_t cells)
    cdef Py_ssize_t learn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef double gather(self, Py_ssize_t cell, Py_ssize_t step, double wanted) noexcept
    cdef int score(self, double number, item) except -1
    @cython.locals(kept=Py_ssize_t)
    cdef void recount(self, double factor) noexcept
    @cython.locals(cell=Py_ssize_t)
    cpdef bint holds(self, list observations, Py_ssize_t slot, double weight) except -1
    @cython.locals(distance=Py_ssize_t)
    cdef void unlearn(self, double number, long long place, Py_ssize_t slot, double weight) noexcept
    cdef double take(self, Py_ssize_t cell, Py_ssize_t slot, double weight) noexcept
