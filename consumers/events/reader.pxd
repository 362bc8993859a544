cimport cython

@cython.final
cdef class EventReader:
    cdef readonly object fields, warn
    cdef readonly bint plain
    cdef object _decode, _decode_label, _times, _label, _time_field, _id_field
    cdef bint _has_flat_label
    cdef set _good_labels

    cpdef event(self, partition, tuple record)
    cpdef label(self, partition, tuple record)
    cdef tuple _opened(self, dict event)
    cdef _take_label(self, dict event)

cpdef timestamp_of(tuple record)
