cimport cython
from libc.math cimport sqrt

from streamnb._core.calibrated.numbers cimport Numbers
from streamnb._core.reading.prose cimport Prose
from streamnb._core.calibrated.texts cimport Texts
from streamnb._core.columns.column cimport Column
from streamnb._core.weighing.members cimport EngineMember
from streamnb._core.reading.sample cimport NUMBER, Sample

cdef Py_ssize_t GAUSSIAN, LOGNORMAL, BUCKET, DECLARED, CATEGORY, WHOLE_TEXT, WORDS, PAIRS, GRAMS

cdef class CalibratedMember(EngineMember):
    @cython.locals(sample=Sample, kind=Py_ssize_t, known=Py_ssize_t, has_numbers=bint, has_tokens=bint)
    cdef collect(self)
    @cython.locals(column=Column, numbers=Numbers, number=double)
    cdef Py_ssize_t score_number(self, Py_ssize_t kind, Py_ssize_t i) except -1
    @cython.locals(column=Column, texts=Texts, prose=Prose)
    cdef Py_ssize_t score_item(self, Py_ssize_t kind, Py_ssize_t i, item) except -1
    @cython.locals(i=Py_ssize_t, kind=Py_ssize_t, sample=Sample)
    cpdef dict plain_token_terms(self, x)
    cdef split(self, Py_ssize_t kind, Py_ssize_t i)
