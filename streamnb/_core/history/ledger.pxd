cimport cython
from libc.math cimport exp, floor, log10, pow

from streamnb._core.history.entities cimport Entities
from streamnb._core.history.labels cimport MOST_CODES, TAGS, Labels, word_of
from streamnb._core.history.pages cimport Page, Pages

cdef extern from *:
    long long as_int "(long long)"(double number) noexcept

cdef Py_ssize_t MOST_NUMBERS
cdef double LARGEST_RATIO, DAY, TICKS_BEFORE

@cython.locals(scale=double)
cdef double rounded(double number) noexcept

@cython.final
cdef class Ledger:
    cdef list fields, span_names, count_names, classes, class_names
    cdef double[::1] spans, factors
    cdef Py_ssize_t longest
    cdef readonly Entities entities
    cdef Pages activity, owners
    cdef Labels labels
    cdef dict numbers, codes
    cdef readonly dict own_classes
    cdef readonly double origin, latest, shortest_span
    cdef public object replay

    cpdef Py_ssize_t code_of(self, str name) except -1
    @cython.locals(code="long long", target="long long", row=Py_ssize_t)
    cpdef rename_class(self, str old, str into)
    @cython.locals(span=Py_ssize_t)
    cdef void find_factors(self, double seconds) noexcept
    cdef long long tick_of(self, double time) noexcept
    @cython.locals(mixed="long long", key="long long", count=Py_ssize_t)
    cdef Py_ssize_t tag_of(self, list keys) except -1
    @cython.locals(found=dict, field=Py_ssize_t, key="long long", row=int, names=list, page=Page, at=Py_ssize_t,
                   span=Py_ssize_t)
    cpdef dict fields_of(self, list keys, double time, dict numbers)
    cdef double time_of(self, int row) except? -1
    @cython.locals(table=Pages, page=Page, at=Py_ssize_t, names=list, span=Py_ssize_t, number=double, ratio=double)
    cdef int add_ratios(self, dict found, Py_ssize_t field, int row, dict numbers) except -1
    cdef name(self, Py_ssize_t code, Py_ssize_t field, Py_ssize_t kind)
    @cython.locals(labels=Labels, most=double, heaviest="long long", slot=Py_ssize_t)
    cdef int add_shares(self, dict found, Py_ssize_t field) except -1
    @cython.locals(code="long long", start="long long")
    cdef int add_latest_labels(self, dict found, Py_ssize_t field, double time, long long tag) except -1
    @cython.locals(key="long long", row=int)
    cpdef add_event(self, list keys, double time, dict numbers, long long owner)
    @cython.locals(table=Pages, row=int)
    cdef int row_for(self, long long key, double time, long long owner) except -1
    @cython.locals(table=Pages, page=Page, at=Py_ssize_t, span=Py_ssize_t, place=Py_ssize_t, is_late=bint,
                   weight=double, size=double)
    cdef int count(self, int row, double time, dict numbers) except -1
    cdef double summed(self, double held, double amount, Py_ssize_t span, bint is_late) noexcept
    cpdef add_label(self, list keys, double time, str name)
    cpdef remove_label(self, list keys, double time, str name)
    @cython.locals(key="long long", row=int, age=double)
    cdef int change_label(self, list keys, double time, long long code, bint adds) except -1
