cimport cython

from streamnb.consumers.events.reader cimport EventReader
from streamnb.consumers.pipeline.late.waiting cimport Waiting
from streamnb.consumers.pipeline.step cimport Step

@cython.final
cdef class Lessons:
    cdef readonly object baseline
    cdef Step _step
    cdef object _teacher, _labels, _partition
    cdef EventReader _plain_reader
    cdef bint _passes_all

    cpdef teach(self, Waiting waiting, label, bint scored, outcome)
    cpdef settle(self, Waiting waiting, label, outcome)
    cdef _said_of(self, Waiting waiting)
    cdef _event_of(self, Waiting waiting)
