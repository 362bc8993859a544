cimport cython

from streamnb._core.reading.fields cimport Field

cdef int NUMBER, TOKEN, IGNORED, POINT

@cython.final
cdef class Sample:
    cdef readonly Py_ssize_t size
    cdef readonly list fields, items
    cdef readonly int[::1] roles
    cdef readonly double[::1] numbers
    cdef long long[::1] places

    cdef int add(self, Field field, int role, double number, item) except -1
    cdef grow(self)
    cdef Field field(self, Py_ssize_t i)
