cimport cython

@cython.final
cdef class HeldOffsets:
    cdef dict _runs
    cdef long long _width

    @cython.locals(runs=list, newest=cython.longlong)
    cpdef note(self, partition, offset, long long timestamp)
