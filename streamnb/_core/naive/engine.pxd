cimport cython

from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport SAMPLES, TIME
from streamnb._core.columns.column cimport Column
from streamnb._core.learner cimport weight_of
from streamnb._core.naive.statistics cimport Statistics
from streamnb._core.reading.fields cimport Field
from streamnb._core.reading.reader cimport Reader
from streamnb._core.reading.sample cimport IGNORED, NUMBER, TOKEN, Sample

cdef long long CACHED_TOKENS
cdef Py_ssize_t MANY_FIELDS

cdef class Engine(Statistics):
    cdef readonly Reader reader
    cdef Sample sample
    cdef public bint has_prior, refuses_word_counts
    cdef Py_ssize_t max_tokens, slot
    cdef double weight, moment, gain, stored_weight
    cdef bint timed, has_strays

    @cython.final
    @cython.locals(field=Field)
    cdef inline Column column_of(self, Py_ssize_t i)
    cdef Column new_column(self, Py_ssize_t i)
    cdef check(self, x, y, w, t)
    @cython.locals(sample=Sample, is_new=bint, i=Py_ssize_t)
    cdef bint has_word_counts(self) except -1
    @cython.locals(column=Column)
    cdef reserve(self, y)
    @cython.locals(column=Column)
    cdef apply(self, y)
    cdef upkeep(self)
    cdef note_strays(self, int change)
    cdef prepare(self)
    cpdef score_prior(self)
    cdef int score_observation(self, Py_ssize_t i) except -1
    @cython.locals(step=int, column=Column)
    cdef prefetch(self)
    cdef score(self, x)
    @cython.locals(classes=Classes, total=double)
    cdef bint found_evidence(self) except -1
    cdef double prior_weight(self, Py_ssize_t slot) noexcept
    @cython.locals(column=Column)
    cdef bint recognises_sample(self) except -1
    @cython.locals(column=Column, slot=Py_ssize_t, weight=double, knows_age=bint)
    cdef check_unlearn(self, x, y, w, t, bint exactly)
    @cython.locals(column=Column)
    cdef subtract(self)
    @cython.locals(column=Column)
    cdef after_unlearn(self)
