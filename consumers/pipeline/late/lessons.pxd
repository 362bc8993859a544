cimport cython

from streamnb.consumers.pipeline.step cimport Step

@cython.final
cdef class Lessons:
    cdef readonly object baseline
    cdef Step _step
    cdef object _teacher, _labels, _partition, _plain_reader
    cdef bint _passes_all

    cpdef teach(self, waiting, label, bint scored, outcome)
    cpdef settle(self, waiting, label, outcome)
    cdef _said_of(self, waiting)
    cdef _event_of(self, waiting)
