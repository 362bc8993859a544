cimport cython

cdef unsigned long long FIRST_MIXER, SECOND_MIXER, ALL_BITS

cdef bint is_same(double one, double other) noexcept

@cython.final
cdef class Reservoir:
    cdef bint keeps_latest
    cdef public unsigned long long offered
    cdef readonly Py_ssize_t size, limit
    cdef double[:, ::1] rows
    cdef int[::1] slots
    cdef double[::1] weights

    @cython.locals(row=Py_ssize_t, mixed=cython.ulonglong)
    cdef offer(self, double[::1] values, Py_ssize_t width, Py_ssize_t slot, double weight)
    cdef reserve(self)
    @cython.locals(row=Py_ssize_t, i=Py_ssize_t)
    cdef void remove(self, double[::1] values, Py_ssize_t width, Py_ssize_t slot) noexcept
