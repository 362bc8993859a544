cdef class Backlog:
    cdef readonly object partition, cases, records, unseen
    cdef readonly long long end
    cdef double _record_bytes
    cdef readonly bint was_full
