cimport cython

@cython.final
cdef class Waiting:
    cdef readonly tuple record, said
    cdef readonly object event, label, moment, known_label
    cdef readonly bint label_skipped

cpdef bytes packed(Waiting w)
cpdef Waiting unpacked(bytes content)
