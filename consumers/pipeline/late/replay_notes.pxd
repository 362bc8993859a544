cimport cython

@cython.final
cdef class Ladder:
    cdef dict _rungs
    cdef long long _width

    @cython.locals(rungs=list, newest=cython.longlong)
    cpdef note(self, partition, offset, long long timestamp)
