cimport cython
from cpython.list cimport PyList_GET_ITEM

from streamnb._core.reading.fields cimport Field

cdef int NUMBER, TOKEN, IGNORED, POINT

# Unlike `is` on two items, it counts no references.
cdef inline bint is_same(list ours, list theirs, Py_ssize_t i) noexcept:
    return PyList_GET_ITEM(ours, i) == PyList_GET_ITEM(theirs, i)

@cython.final
cdef class Sample:
    cdef readonly Py_ssize_t size
    cdef readonly list fields, items
    cdef readonly int[::1] roles
    cdef readonly double[::1] numbers
    cdef long long[::1] places

    cdef inline int add(self, Field field, int role, double number, item) except -1
    cdef copy(self, Sample other)
    cdef bint equals(self, Sample other) except -1
    cdef grow(self)
    cdef Field field(self, Py_ssize_t i)
