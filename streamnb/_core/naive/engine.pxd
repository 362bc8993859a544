cimport cython

from streamnb._core.columns.bernoulli cimport Bernoulli
from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport SAMPLES, TIME, Clock
from streamnb._core.columns.column cimport Column
from streamnb._core.reading.fields cimport AUTOMATIC, BERNOULLI, HISTOGRAM, IGNORE, Field, Fields
from streamnb._core.learner cimport Learner, weight_of
from streamnb._core.reading.reader cimport Reader
from streamnb._core.reading.sample cimport IGNORED, NUMBER, TOKEN, Sample

cdef long long CACHED_TOKENS

cdef class Engine(Learner):
    cdef readonly Clock clock
    cdef readonly object settings, counts
    cdef readonly Reader reader
    cdef readonly Fields fields
    cdef Sample sample
    cdef readonly dict ignored
    cdef public bint has_prior, bins_numbers, warned
    cdef public long long token_count, evicted_tokens, dropped_values
    cdef Py_ssize_t max_tokens, slot
    cdef double weight, moment
    cdef bint timed

    @cython.final
    @cython.locals(field=Field)
    cdef inline Column column_of(self, Py_ssize_t i)
    @cython.locals(slot=Py_ssize_t)
    cpdef Py_ssize_t class_slot(self, label) except -1
    cdef check(self, x, y, w, t)
    cdef apply(self, y)
    cpdef advance(self, double moment, int kind)
    @cython.locals(column=Column)
    cdef update(self, Py_ssize_t slot, double weight)
    cpdef note_ignored(self, path, str reason, change)
    cpdef warn(self)
    cdef prepare(self)
    cpdef score_prior(self)
    cdef int score_observation(self, Py_ssize_t i) except -1
    @cython.locals(step=int, column=Column)
    cdef prefetch(self)
    cdef score(self, x)
    cpdef dict presence_terms(self, Bernoulli column, list present)
    @cython.locals(slot=Py_ssize_t)
    cpdef unlearn(self, x, y, w, t)
    cpdef subtract(self, Py_ssize_t slot, double weight)
