cimport cython

@cython.final
cdef class Reservoir:
    cdef bint keeps_latest
    cdef public unsigned long long offered
    cdef readonly Py_ssize_t size
    cdef double[:, ::1] rows
    cdef int[::1] slots
    cdef double[::1] weights

    @cython.locals(row=Py_ssize_t, mixed=cython.ulonglong)
    cdef offer(self, double[::1] values, Py_ssize_t width, Py_ssize_t slot, double weight)
