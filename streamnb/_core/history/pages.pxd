cimport cython

cdef Py_ssize_t ROWS

@cython.final
cdef class Page:
    cdef readonly object words
    cdef double[::1] floats
    cdef long long[::1] ints
    cdef bint is_shared

@cython.final
cdef class Pages:
    cdef Py_ssize_t width
    cdef list pages
    cdef Page blank

    cdef Py_ssize_t start(self, Py_ssize_t row) noexcept
    cdef Page to_read(self, Py_ssize_t row)
    cdef Page to_write(self, Py_ssize_t row)
    @cython.locals(at=Py_ssize_t)
    cdef int clear(self, Py_ssize_t row) except -1
