cimport cython
from libc.math cimport INFINITY, exp, log

from streamnb._core.clock cimport Clock
from streamnb._core.wide cimport add_logs, onward

cdef Py_ssize_t MANY

@cython.final
cdef class Classes:
    cdef readonly Clock clock
    cdef readonly list labels, names
    cdef readonly dict texts
    cdef dict slots
    cdef object last_label
    cdef Py_ssize_t last_slot
    cdef readonly Py_ssize_t size, capacity, limit
    cdef readonly double[::1] weights, biases, bias_squares, scores, scales, row
    cdef int[::1] order

    cpdef Py_ssize_t find(self, label) except -2
    @cython.locals(code=Py_ssize_t, early=Py_ssize_t)
    cpdef list encode(self, list labels, int[::1] codes)
    cdef Py_ssize_t code_of(self, label, dict indexes, list distinct) except -1
    cdef label(self, Py_ssize_t slot)
    cpdef bint known(self, Py_ssize_t slot) noexcept
    @cython.locals(once=double, total=double)
    cpdef double unseen_chance(self) noexcept
    cpdef void clear_scores(self) noexcept
    cpdef void settle(self) noexcept
    cpdef void score_prior(self) noexcept
    @cython.locals(best=Py_ssize_t, c=Py_ssize_t)
    cdef Py_ssize_t choose(self) except -2
    @cython.locals(c=Py_ssize_t)
    cdef Py_ssize_t normalise(self) except -2
    cpdef finish_rows(self, double[:, ::1] rows, const int[::1] slots, bint as_probabilities)
    cpdef dict scores_by(self, list keys)
