cimport cython
from libc.math cimport INFINITY, exp

from streamnb._core.classes cimport Classes
from streamnb._core.weighing.weights cimport Weights, step_of

cdef Py_ssize_t WHOLE

@cython.final
cdef class TermMatrix:
    cdef Classes classes
    cdef readonly Weights weights
    cdef readonly Py_ssize_t count, width
    cdef readonly double[:, ::1] values
    cdef readonly int[::1] kinds, places, rows, slots
    cdef readonly list paths
    cdef readonly double[::1] offsets, scores, errors

    @cython.locals(values="double[:, ::1]", slots="int[::1]", offsets="double[::1]",
                   scores="double[::1]", errors="double[::1]")
    cdef start(self)
    @cython.locals(term=Py_ssize_t)
    cdef Py_ssize_t add(self, Py_ssize_t kind, Py_ssize_t place, path) except -1
    @cython.locals(values="double[:, ::1]", kinds="int[::1]", places="int[::1]", rows="int[::1]", paths=list)
    cdef grow(self)
    cpdef double weight(self, Py_ssize_t term) noexcept
    cdef void add_up(self) noexcept
    @cython.locals(top=double, total=double)
    cdef void find_errors(self, Py_ssize_t column, double weight) noexcept
    cdef reserve(self)
    @cython.locals(slot=Py_ssize_t, error=double, squares=double, shared=double, gradient=double)
    cdef void descend(self, double rate, double own_rate) noexcept
