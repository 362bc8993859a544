cdef class Backlog:
    cdef readonly object partition, records
    cdef readonly long long end
    cdef double _record_bytes
    cdef bint _full
