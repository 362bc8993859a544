cimport cython

from streamnb.consumers.outcome cimport Outcome
from streamnb.consumers.pipeline.late.labels cimport LateLabels
from streamnb.consumers.pipeline.late.lane cimport Lane
from streamnb.consumers.pipeline.step cimport Step

cdef long long _DAY_MS

@cython.final
cdef class Merge:
    cdef readonly long long newest
    cdef list _lanes
    cdef Step _step
    cdef LateLabels _labels
    cdef object _warnings
    cdef dict _quiet_until
    cdef tuple _probe

    @cython.locals(lane=Lane, labels=LateLabels, ends=dict, record=tuple, time=cython.longlong, due=cython.longlong,
                   end=cython.longlong, quiet=object)
    cpdef bint run(self, long long now, Outcome outcome, has_time) except -1
    @cython.locals(time=cython.longlong)
    cdef _take_first(self, Lane lane, tuple record, long long now, Outcome outcome)
    cdef _quiet_time(self, Lane lane)
