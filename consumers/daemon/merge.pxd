cimport cython

from streamnb.consumers.cases cimport Case, Labelled
from streamnb.consumers.daemon.held_offsets cimport HeldOffsets
from streamnb.consumers.daemon.lane cimport Lane
from streamnb.consumers.engine.engine cimport Engine
from streamnb.consumers.engine.policy cimport LabelPolicy
from streamnb.consumers.engine.stray_times cimport StreamTime
from streamnb.consumers.outcome cimport Outcome

@cython.final
cdef class Merge:
    cdef readonly long long newest
    cdef list _lanes
    cdef Engine _engine
    cdef StreamTime _timestamps
    cdef HeldOffsets _held
    cdef dict _quiet_until, _ends
    cdef double _ends_seen_at

    @cython.locals(lane=Lane, other=Lane, engine=Engine, policy=LabelPolicy, oldest=cython.longlong, due=cython.longlong,
                   quiet=object, busy=list, done=Py_ssize_t)
    cdef bint _run(self, long long now, Outcome outcome, has_time) except -1
    cdef Case _first_of(self, Lane lane, has_time)
    cdef _take(self, Lane lane, Case case, long long now, Outcome outcome)
    cdef _quiet_time(self, Lane lane)
