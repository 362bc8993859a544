cimport cython

from streamnb._hosting.served cimport ServedModel, Teacher
from streamnb.consumers.cases cimport Answer, Case, Change, Event, Forget, Labelled, LateLabel, Lesson
from streamnb.consumers.engine.answering cimport answer_to
from streamnb.consumers.engine.backlog cimport Backlog
from streamnb.consumers.engine.policy cimport LabelPolicy, taught_at_once
from streamnb.consumers.engine.preparing cimport Preparer
from streamnb.consumers.engine.stray_times cimport StreamTime
from streamnb.consumers.outcome cimport Outcome

@cython.final
cdef class Engine:
    cdef readonly Preparer preparer
    cdef readonly LabelPolicy policy
    cdef readonly StreamTime moments
    cdef ServedModel _served
    cdef Teacher _teacher
    cdef object _decider, _decide, _history, _tenant_field
    cdef public object last_label, erasures

    @cython.locals(done=Py_ssize_t)
    cpdef run(self, Backlog backlog, Outcome outcome, has_time, Py_ssize_t spare)
    cpdef Case next_case(self, Backlog backlog, has_time)
    cdef _on_time(self, case, Backlog backlog)
    cpdef take(self, case, Outcome outcome)
    cdef bint _teaches_nothing(self, Case case) except -1
    cdef _take_event(self, Event event, Outcome outcome)
    cpdef take_label(self, LateLabel late, Outcome outcome)
    cdef _check_label(self, Labelled case)
    cdef _class_now(self, Labelled case)
    cpdef bint end_waits(self, long long now, Outcome outcome, has_time) except -1
    @cython.locals(after=object)
    cdef _take_change(self, Change change, Outcome outcome)
    @cython.locals(lesson=Lesson)
    cdef _apply_all(self, list lessons, Outcome outcome)
    cdef _apply(self, Lesson lesson, Outcome outcome)
    cdef _take_time(self, Event event)
    cdef _teach_history(self, Lesson lesson)
    cdef _settle(self, label, Answer answer, Outcome outcome)
