cimport cython
from libc.math cimport INFINITY, log, sqrt

from streamnb._core.ensemble.memory cimport Memory
from streamnb._core.wide cimport add_distances, onward, row_from

cdef Py_ssize_t WINDOW, RECENT, VOTERS
cdef double CAP, MISMATCH, NEAR, FLOOR, RANK

@cython.final
cdef class Neighbours:
    cdef Memory memory
    cdef double[::1] distances, nearest
    cdef int[::1] voters
    cdef double[::1] shares
    cdef Py_ssize_t found, scanned

    @cython.locals(size=Py_ssize_t, stop=Py_ssize_t, start=Py_ssize_t, axis=Py_ssize_t, total=double, share=double,
                   i=Py_ssize_t)
    cdef measure(self, Py_ssize_t classes)
    cdef void add_axis(self, Py_ssize_t axis, Py_ssize_t start, Py_ssize_t stop, double scale, double cap) noexcept
    @cython.locals(row=Py_ssize_t, _=Py_ssize_t, at=Py_ssize_t, distance=double, limit=double)
    cdef void scan(self, Py_ssize_t rows) noexcept
    cdef void score_recent(self, double[::1] scores, Py_ssize_t classes) noexcept
    cdef void score_all(self, double[::1] scores, Py_ssize_t classes) noexcept
    cdef void score_nearest(self, double[::1] scores, Py_ssize_t classes) noexcept
    @cython.locals(total=double)
    cdef void score_votes(self, double[::1] scores, Py_ssize_t classes) noexcept
