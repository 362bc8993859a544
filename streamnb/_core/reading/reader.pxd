cimport cython
from cpython.exc cimport PyErr_Clear, PyErr_Occurred
from libc.math cimport INFINITY, NAN, copysign, log1p

from streamnb._core.reading.fields cimport AUTOMATIC, BERNOULLI, CATEGORICAL, IGNORE, LOGNORMAL, MULTINOMIAL, Field, Fields
from streamnb._core.reading.sample cimport IGNORED, NUMBER, TOKEN, Sample
from streamnb._core.reading.text cimport bare, cut, fold, is_iso_moment, is_prose, words
from streamnb._core.reading.text_v1 cimport fold_v1, is_prose_v1, words_v1

cdef extern from "Python.h":
    double PyLong_AsDouble(object) noexcept

# `float`, but infinite where that overflows, which spares each value a `try`.
cdef inline double int_as_float(value) noexcept:
    cdef double number = PyLong_AsDouble(value)
    if number == -1 and PyErr_Occurred():
        PyErr_Clear()
        return INFINITY
    return number

cdef dict _CATEGORIES

@cython.locals(number=double)
cdef double number_of(name, value) except? -1e300
cdef double unusual_number_of(name, value) except? -1e300
cpdef token_of(key)

cdef class Reader:
    cdef readonly Fields fields
    cdef readonly Sample sample

    cdef read(self, x)
    @cython.locals(previous=Field)
    cdef read_mapping(self, x)
    cdef read_category(self, Field field, value)
    cdef read_counts(self, Field field, counts, bint named)

cdef class CategoryReader(Reader):
    cdef read_mapping(self, x)

cdef class CountReader(Reader):
    cdef readonly Field bag

    cdef read_mapping(self, x)

cdef class PresenceReader(CountReader):
    cdef readonly double threshold

    cdef read_mapping(self, x)

cdef class EventReader(Reader):
    cdef bint has_bernoulli, is_v1, dropped_list
    cdef str last_text
    cdef list last_words
    cdef set unplaced
    cdef Py_ssize_t surveyed, last_unplaced

    cdef read_mapping(self, x)
    @cython.final
    cdef read_members(self, Field parent, members, int depth)
    @cython.final
    cdef read_value(self, Field field, value, int depth)
    @cython.final
    cdef inline read_number(self, Field field, value)
    @cython.final
    cdef inline bint counts_tokens(self, Field field) noexcept
    @cython.final
    @cython.locals(is_memorable=bint, text=str)
    cdef read_text(self, Field field, str given)
    cdef read_token(self, Field field, str text)
    cdef read_words(self, Field field, str text)
    cdef read_nested(self, Field field, value, int depth)
    @cython.locals(start=Py_ssize_t, room=Py_ssize_t, position=Py_ssize_t)
    cdef read_list(self, Field field, list items, int depth)
    @cython.locals(i=Py_ssize_t)
    cdef bint overflows(self, Py_ssize_t start, Py_ssize_t room) except -1
    cdef drop_list(self, Field field, Py_ssize_t start)
    cdef bint read_item(self, Field field, Py_ssize_t position, item, int depth) except -1
    cdef note_presence(self, Field field)
    @cython.locals(field=Field)
    cdef gather_presence(self)
