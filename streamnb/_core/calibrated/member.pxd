cimport cython
from libc.math cimport sqrt

from streamnb._core.calibrated.codes cimport is_code
from streamnb._core.calibrated.numbers cimport Numbers
from streamnb._core.calibrated.presence cimport is_ever_absent, score_presence
from streamnb._core.reading.prose cimport Prose
from streamnb._core.calibrated.texts cimport Texts
from streamnb._core.calibrated.vectors cimport Vectors
from streamnb._core.columns.column cimport Column
from streamnb._core.weighing.members cimport EngineMember
from streamnb._core.reading.sample cimport NUMBER, POINT, TOKEN, Sample

cdef Py_ssize_t GAUSSIAN, LOGNORMAL, BUCKET, DECLARED, CATEGORY, WHOLE_TEXT, WORDS, PAIRS, GRAMS, CODE, PRESENCE
cdef Py_ssize_t DISTANCE, ANGLE

cdef class CalibratedMember(EngineMember):
    cdef bint has_later_kinds
    cdef double alpha

    @cython.locals(sample=Sample, kind=Py_ssize_t, known=Py_ssize_t, has_numbers=bint, has_tokens=bint,
                   has_prose=bint)
    cdef collect(self)
    @cython.locals(sample=Sample, column=Column, numbers=Numbers, known=Py_ssize_t, whole=Py_ssize_t)
    cdef collect_codes(self)
    @cython.locals(optional=Py_ssize_t, i=Py_ssize_t)
    cdef collect_presence(self)
    @cython.locals(sample=Sample, column=Column, vectors=Vectors, has_vectors=bint, kind=Py_ssize_t, i=Py_ssize_t)
    cdef collect_vectors(self)
    @cython.final
    @cython.locals(column=Column)
    cdef bint starts_optional_field(self, Py_ssize_t i) except -1
    @cython.locals(column=Column, numbers=Numbers, number=double)
    cdef Py_ssize_t score_number(self, Py_ssize_t kind, Py_ssize_t i) except -1
    @cython.locals(column=Column, texts=Texts, prose=Prose)
    cdef Py_ssize_t score_item(self, Py_ssize_t kind, Py_ssize_t i, item) except -1
    @cython.locals(i=Py_ssize_t, kind=Py_ssize_t, sample=Sample)
    cpdef dict plain_token_terms(self, x)
    cdef split(self, Py_ssize_t kind, Py_ssize_t i)
