cimport cython
from libc.math cimport sqrt

from streamnb._core.calibrated.numbers cimport Numbers, NumberTerms, is_code
from streamnb._core.calibrated.presence cimport is_ever_absent, score_presence
from streamnb._core.reading.prose cimport Prose
from streamnb._core.calibrated.texts cimport Texts
from streamnb._core.calibrated.vectors cimport Vectors
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.drafts cimport Drafts
from streamnb._core.reading.fields cimport Field
from streamnb._core.weighing.members cimport EngineMember
from streamnb._core.reading.sample cimport NUMBER, POINT, TOKEN, Sample

cdef Py_ssize_t GAUSSIAN, LOGNORMAL, BUCKET, DECLARED, CATEGORY, WHOLE_TEXT, WORDS, PAIRS, GRAMS, CODE, PRESENCE
cdef Py_ssize_t DISTANCE, ANGLE

cdef class CalibratedMember(EngineMember):
    cdef bint has_later_kinds
    cdef double alpha
    cdef NumberTerms numbers
    cdef Py_ssize_t wholes, optional
    cdef bint has_declared, has_tokens, has_prose, has_spelling, has_vectors, has_runs

    @cython.locals(kind=Py_ssize_t)
    cdef collect(self)
    @cython.final
    @cython.locals(sample=Sample, field=Field, column=Column, previous=Column, texts=Texts, numbers=Numbers,
                   width=Py_ssize_t)
    cdef look_over(self)
    @cython.final
    @cython.locals(sample=Sample, known=Py_ssize_t, place=Py_ssize_t)
    cdef take_drafts(self, Py_ssize_t kind, Drafts drafts, double scale)
    @cython.final
    @cython.locals(sample=Sample, known=Py_ssize_t)
    cdef collect_kind(self, Py_ssize_t kind)
    @cython.final
    cdef inline bint ends_field(self, Py_ssize_t i) except -1
    @cython.final
    @cython.locals(i=Py_ssize_t)
    cdef collect_presence(self)
    @cython.locals(sample=Sample, column=Column, vectors=Vectors, kind=Py_ssize_t, i=Py_ssize_t)
    cdef collect_vectors(self)
    @cython.final
    @cython.locals(column=Column)
    cdef bint starts_optional_field(self, Py_ssize_t i) except -1
    @cython.locals(column=Column, texts=Texts, prose=Prose)
    cdef Py_ssize_t score_item(self, Py_ssize_t kind, Py_ssize_t i, item) except -1
    @cython.locals(i=Py_ssize_t, kind=Py_ssize_t, sample=Sample)
    cpdef dict plain_token_terms(self, x)
    cdef split(self, Py_ssize_t kind, Py_ssize_t i)
