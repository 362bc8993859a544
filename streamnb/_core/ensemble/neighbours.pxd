cimport cython
from libc.math cimport INFINITY, log, pow

from streamnb._core.calibrated.rows cimport as_int
from streamnb._core.ensemble.memory cimport Memory

cdef double WINDOW, RECENT, VOTERS, CAP, MISMATCH, NEAR, FOCUS, FLOOR, RANK

@cython.locals(gap=cython.float, square=cython.float, i=Py_ssize_t)
cdef void add_distances(const float[:, ::1] values, Py_ssize_t axis, Py_ssize_t start, Py_ssize_t stop, float value,
                        float scale, float cap, float[::1] distances) noexcept

@cython.final
cdef class Neighbours:
    cdef Memory memory
    cdef float[::1] distances, nearest
    cdef int[::1] voters
    cdef double[::1] shares
    cdef Py_ssize_t found, scanned

    @cython.locals(size=Py_ssize_t, stop=Py_ssize_t, start=Py_ssize_t, axis=Py_ssize_t, total=double, share=double,
                   i=Py_ssize_t)
    cdef measure(self, Py_ssize_t classes)
    @cython.locals(row=Py_ssize_t, age=Py_ssize_t, at=Py_ssize_t, most=Py_ssize_t, distance=cython.float,
                   limit=cython.float)
    cdef void scan(self, Py_ssize_t rows) noexcept
    cdef void score_recent(self, double[::1] scores, Py_ssize_t classes) noexcept
    cdef void score_all(self, double[::1] scores, Py_ssize_t classes) noexcept
    cdef void score_nearest(self, double[::1] scores, Py_ssize_t classes) noexcept
    @cython.locals(total=double)
    cdef void score_votes(self, double[::1] scores, Py_ssize_t classes) noexcept
