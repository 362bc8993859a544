cimport cython

cdef class Case:
    cdef readonly object partition, record
    cdef public long long timestamp
    cdef public object tenant

@cython.final
cdef class Refusal(Case):
    cdef public object error

@cython.final
cdef class Forget(Case):
    pass

cdef class Labelled(Case):
    cdef public object label, event_id
    cdef public bint is_skipped
    cdef public list names

@cython.final
cdef class LateLabel(Labelled):
    pass

@cython.final
cdef class Event(Labelled):
    cdef public dict features
    cdef public object time, moment, past
    cdef public bytes packed

@cython.final
cdef class Change(Case):
    cdef public Event before
    cdef public Case after

@cython.final
cdef class Answer:
    cdef public tuple guess
    cdef public object acted, memo, extra, last_label
    cdef public bint had_evidence

@cython.final
cdef class Lesson:
    cdef readonly Event event
    cdef readonly Answer answer
    cdef public object unlearn, learn, settled, outcome
    cdef public bint is_first
