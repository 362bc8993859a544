cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

@cython.final
cdef class Lock:
    cdef long owner, depth, waiting

    cdef int acquire(self) except -1
    cdef int release(self) except -1
