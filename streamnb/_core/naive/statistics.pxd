cimport cython

from streamnb._core.clock cimport SAMPLES, Clock
from streamnb._core.learner cimport Learner
from streamnb._core.reading.fields cimport BERNOULLI, HISTOGRAM, IGNORE, Fields

cdef class Statistics(Learner):
    cdef readonly Clock clock
    cdef readonly object settings, counts
    cdef readonly Fields fields
    cdef readonly dict ignored
    cdef public long long token_count, evicted_tokens, dropped_values
    cdef Py_ssize_t fitted_classes

    @cython.locals(slot=Py_ssize_t)
    cpdef Py_ssize_t class_slot(self, label) except -1
    cpdef note_ignored(self, path, str reason, change)
