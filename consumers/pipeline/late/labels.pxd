cimport cython

from streamnb.consumers.pipeline.late.join cimport Join, name_of
from streamnb.consumers.pipeline.late.lessons cimport Lessons
from streamnb.consumers.pipeline.late.positions cimport position
from streamnb.consumers.pipeline.late.replay_notes cimport Ladder
from streamnb.consumers.pipeline.late.waiting cimport Waiting, packed, unpacked
from streamnb.consumers.pipeline.step cimport LabelSource, Step

cdef list _names(tuple record, event_id)

cdef class LateLabels(LabelSource):
    cdef readonly Join join
    cdef readonly Ladder ladder
    cdef public object clamps, last_tombstone
    cdef public set closed
    cdef public long long waiting_events, overdue, nameless
    cdef Step _step
    cdef object _teacher, _labels, _topic, _options, _clock
    cdef Lessons _lessons
    cdef bint _timed, _at_end, _keeps_first, _settles_at_end, _has_skips, _passes_all, _plain, _by_id

    @cython.locals(join=Join)
    cpdef take(self, answers, tuple record, tuple opened, tuple said, outcome)
    cpdef take_label(self, partition, tuple record, outcome)
    cpdef bint end_waits(self, long long now, outcome, has_time) except -1
    cdef Waiting _waiting(self, tuple record, tuple opened, labels, moment, said)
    cdef tuple _read_label(self, partition, tuple record, labels)
    cdef _keep_label(self, partition, tuple record, tuple read, bint skipped)
    cdef bint _is_closed(self, bytes at) except -1
    cdef _renamed(self, label)
    cdef _label_of(self, Waiting waiting, tuple late)
    cdef _offer(self, bytes at, tuple offered, outcome)
    cdef bint _was_never_labelled(self, bytes at, list names, Waiting waiting, tuple late) except -1
    cdef _relabel(self, Waiting waiting, old, new, bint first, outcome)
    cdef _end_wait(self, bytes at, list names, bytes content, outcome)
