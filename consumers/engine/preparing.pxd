cimport cython

from streamnb.consumers.cases cimport Case, Change, Event, Labelled, LateLabel
from streamnb.consumers.engine.backlog cimport Backlog
from streamnb.consumers.engine.label_filter cimport LabelFilter
from streamnb.consumers.engine.waiting.entries cimport pack
from streamnb.consumers.events.reader cimport CaseReader

cdef Case _packed(Event event)
cdef _admit(Labelled case, LabelFilter labels)
cdef _require_timestamp(Case case)

@cython.final
cdef class Preparer:
    cdef readonly LabelFilter labels
    cdef readonly object history
    cdef CaseReader _reader
    cdef readonly Py_ssize_t batch
    cdef object _label_topic, _embed
    cdef bint _waits, _needs_time
    cdef list _stages

    @cython.locals(cases=list)
    cpdef fill(self, Backlog backlog, Py_ssize_t count, has_time)
    cpdef list staged(self, list cases)
    cpdef Case prepare(self, partition, record, LabelFilter labels)
    cdef _check_event(self, Event event, LabelFilter labels)
    cdef _check_late_label(self, LateLabel late, LabelFilter labels)
    cdef _check_change(self, Change change)
