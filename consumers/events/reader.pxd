cimport cython

from streamnb.consumers.cases cimport Case, Event, LateLabel

@cython.final
cdef class CaseReader:
    cdef readonly object fields
    cdef public object times
    cdef object _decode, _decode_label, _label, _time_field, _id_field, _tenant_field
    cdef bint _has_flat_label, _allows_forget
    cdef set _good_labels

    cpdef Case event(self, partition, record)
    cpdef Case label(self, partition, record)
    @cython.locals(case=Case)
    cdef Case _of_tenant(self, partition, record, dict body, bint is_label)
    cdef Case _late_label(self, partition, record, body)
    cpdef seconds(self, Event event)
    cdef Event _event(self, partition, record, dict body)
    cdef _take_label(self, dict body)
