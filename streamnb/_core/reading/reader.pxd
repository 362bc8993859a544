cimport cython
from cpython.exc cimport PyErr_Clear, PyErr_Occurred
from libc.math cimport INFINITY, NAN, copysign, log1p

from streamnb._core.reading.fields cimport AUTOMATIC, BERNOULLI, CATEGORICAL, IGNORE, LOGNORMAL, MULTINOMIAL, VECTOR, Field, Fields
from streamnb._core.reading.rules cimport DATE, PROSE, ReadingRules
from streamnb._core.reading.sample cimport IGNORED, NUMBER, POINT, TOKEN, Sample
from streamnb._core.reading.text cimport cut

cdef extern from "Python.h":
    double PyLong_AsDouble(object) noexcept

# `float`, but infinite where that overflows, which spares each value a `try`.
cdef inline double int_as_float(value) noexcept:
    cdef double number = PyLong_AsDouble(value)
    if number == -1 and PyErr_Occurred():
        PyErr_Clear()
        return INFINITY
    return number

cdef double EXACT_FLOATS

@cython.locals(number=double)
cdef double number_of(name, value) except? -1e300
cdef double unusual_number_of(name, value) except? -1e300
cpdef token_of(key)

cdef class Reader:
    cdef readonly Fields fields
    cdef readonly Sample sample
    cdef readonly object vectors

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

cdef class AutomaticReader(Reader):
    cdef ReadingRules rules
    cdef bint has_bernoulli, reads_codes, dropped_list
    cdef str last_text
    cdef list last_words
    cdef set unplaced
    cdef Py_ssize_t surveyed, last_unplaced, least_guessed
    cdef readonly dict promised
    cdef public bint is_in_batch

    cdef read_mapping(self, x)
    @cython.final
    @cython.locals(number=double, field=Field, i=Py_ssize_t)
    cdef inline bint renews_number(self, Sample sample, key, value) except -1
    @cython.final
    cdef read_members(self, Field parent, members, int depth)
    @cython.final
    cdef read_value(self, Field field, value, int depth)
    @cython.final
    cdef read_vector(self, Field field, value)
    @cython.final
    cdef bint read_if_vector(self, Field field, value, Py_ssize_t size) except -1
    @cython.final
    cdef inline read_number(self, Field field, value)
    @cython.final
    cdef inline bint counts_tokens(self, Field field) noexcept
    @cython.final
    cdef bint is_time(self, Field field, double number) except -1
    @cython.final
    cdef read_text(self, Field field, str given)
    @cython.final
    cdef read_digits(self, Field field, str text, number)
    @cython.final
    cdef read_declared_text(self, Field field, str text)
    @cython.final
    cdef inline add_tokens(self, Field field, tuple tokens)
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
