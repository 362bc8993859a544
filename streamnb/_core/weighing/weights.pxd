cimport cython

@cython.final
cdef class Weights:
    cdef readonly list starts, rows
    cdef readonly Py_ssize_t kinds, size
    cdef readonly double[:, ::1] table
    cdef public double samples
    cdef double surprise
    cdef Py_ssize_t run
    cdef readonly double retention

    @cython.locals(rows=dict)
    cdef Py_ssize_t find(self, Py_ssize_t kind, key) except -2
    @cython.locals(row=Py_ssize_t)
    cpdef Py_ssize_t reserve(self, Py_ssize_t kind, key) except -1
