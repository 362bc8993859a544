cimport cython

from streamnb.consumers.cases cimport Answer, Event, Labelled, LateLabel, Lesson
from streamnb.consumers.engine.join cimport Join, is_later
from streamnb.consumers.engine.label_filter cimport LabelFilter
from streamnb.consumers.engine.waiting.entries cimport name_of_id, name_of_key

cdef long long _LATEST

cdef list _names_of(Labelled case)
cdef str _change(before, after)
cdef Lesson _counted_as(outcome)
cpdef Lesson taught_at_once(Event event, Answer answer)

@cython.final
cdef class LabelPolicy:
    cdef readonly Join join
    cdef public long long waiting_events
    cdef public set unmatched_offsets
    cdef set _closed
    cdef LabelFilter _labels
    cdef object _last_tombstone, _event_topic, _label_topic, _default, _last_too_late
    cdef dict _partitions
    cdef long long _nameless_lead
    cdef bint _by_id, _keys_may_repeat, _confirms, _has_skips, _has_tenants
    cdef readonly bint learns_at_end, settles_at_end

    @cython.locals(wanted=list)
    cpdef look_up(self, cases)
    @cython.locals(join=Join, lessons=list)
    cpdef list on_event(self, Event event, Answer answer)
    @cython.locals(join=Join, lessons=list, events=list)
    cpdef tuple on_label(self, LateLabel late)
    cpdef list on_tick(self)
    cdef _entry_of(self, Event event, Answer answer)
    cdef Event _event_of(self, entry)
    cdef _partition_of(self, entry)
    cdef Answer _answer_of(self, entry)
    cdef _held(self, LateLabel late)
    cdef _hold(self, LateLabel late, entry)
    cdef bint _is_closed(self, entry) except -1
    cdef _label_of(self, entry, late)
    cdef bint _was_never_labelled(self, entry, late) except -1
    cdef Lesson _offer(self, entry, offered)
    cdef Lesson _relabelled(self, Event event, Answer answer, before, after, bint is_first)
    cdef list _end_wait(self, entry)
