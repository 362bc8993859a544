cimport cython
from libc.math cimport INFINITY, exp, sqrt

from streamnb._core.classes cimport Classes
from streamnb._core.columns.drafts cimport Drafts
from streamnb._core.reading.fields cimport Field
from streamnb._core.reading.sample cimport Sample
from streamnb._core.weighing.weights cimport Weights
from streamnb._core.wide cimport onward, row_in

cdef Py_ssize_t WHOLE
cdef double CLIP, DAMPING

cdef double step_of(double gradient, double squares, double rate) noexcept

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
    cdef inline Py_ssize_t add(self, Py_ssize_t kind, Py_ssize_t place, path) except -1
    cdef inline int name(self, Py_ssize_t term, Py_ssize_t kind, Py_ssize_t place, path) except -1
    cdef int find_row(self, Py_ssize_t term, Py_ssize_t kind, path) except -1
    cdef int take(self, Py_ssize_t kind, Py_ssize_t place, path, double *scores, double scale) except -1
    @cython.locals(first=Py_ssize_t, size=Py_ssize_t, draft=Py_ssize_t, place=Py_ssize_t)
    cdef int take_drafts(self, Py_ssize_t kind, Drafts drafts, Sample sample, double scale) except -1
    @cython.locals(top=double, score=double)
    cdef inline void write(self, Py_ssize_t term, double *scores, double scale, Py_ssize_t width) noexcept
    @cython.locals(values="double[:, ::1]", kinds="int[::1]", places="int[::1]", rows="int[::1]", paths=list)
    cdef grow(self)
    cpdef double weight(self, Py_ssize_t term) noexcept
    cdef void add_up(self) noexcept
    cdef inline void add_terms(self, Py_ssize_t width) noexcept
    @cython.locals(top=double, total=double)
    cdef void find_errors(self, Py_ssize_t column, double weight) noexcept
    cdef reserve(self)
    @cython.locals(slot=Py_ssize_t, error=double, squares=double)
    cdef void descend(self, double rate, double own_rate) noexcept
    @cython.locals(shared=double, gradient=double)
    cdef inline void step_weights(self, double rate, double own_rate, Py_ssize_t width) noexcept
    cdef inline void step(self, Py_ssize_t row, double gradient, double rate) noexcept
