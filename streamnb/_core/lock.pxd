cimport cython
from cpython.pythread cimport PyThread_get_thread_ident

cdef long forks
cdef unsigned long survivor

@cython.final
cdef class Lock:
    cdef unsigned long owner
    cdef long depth, waiting, forks
    cdef readonly bint busy
    cdef bint has_fallbacks, is_read
    cdef long long turns
    cdef object changing

    cpdef bint is_mine(self) noexcept
    @cython.locals(was_held=bint)
    cdef bint wait(self) except -1
    cdef int acquire(self) except -1
    cdef int recover(self) except -1
    cdef int release(self) except -1
    cdef int begin(self) except -1
    cdef int end(self) except -1

@cython.final
cdef class Work:
    cdef Lock lock
    cdef object learner
