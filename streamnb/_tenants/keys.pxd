cimport cython
from libc.math cimport copysign, log1p

from streamnb._core.calibrated.buckets cimport bucket_of
from streamnb._core.calibrated.numbers cimport code_key, is_code
from streamnb._core.clock cimport Clock
from streamnb._core.reading.prose cimport Prose, chained, key_of
from streamnb._core.reading.sample cimport NUMBER, POINT, TOKEN, Sample
from streamnb._core.weighing.matrix cimport WHOLE
from streamnb._tenants.cells cimport MOMENT, RECENT, TOKEN_COUNT, WEIGHT, Cells, cell_key

cdef int SHARED, EXPECTED, HABITS, USED, PRIOR, LATEST, SAME_SAMPLE, SAME_TEXT, WORDS, BUCKETS, CURVE, NO_TERM
cdef double LATEST_KEPT, SAMPLE_KEPT, TEXT_KEPT, HABIT_KEPT
cdef unsigned long long ALL_BITS
cdef Py_ssize_t STEM_LETTERS

cpdef long long habit_key(str name) except -1
@cython.locals(key=cython.ulonglong, letter=cython.Py_UCS4)
cdef unsigned long long stem_key(str word) except? 0

@cython.final
cdef class SampleKeys:
    cdef readonly Py_ssize_t size
    cdef readonly long long[::1] keys
    cdef readonly int[::1] kinds, places
    cdef double[::1] amounts, kept

    cdef int add(self, int kind, Py_ssize_t place, long long key, double amount, double kept) except -1
    @cython.locals(whole=cython.ulonglong, text=cython.ulonglong, field=cython.ulonglong, parts=Py_ssize_t,
                   start=Py_ssize_t)
    cdef read(self, Sample sample)
    @cython.locals(logged=double)
    cdef int read_number(self, unsigned long long field, Py_ssize_t place, double number) except -1
    @cython.locals(total=cython.ulonglong, code=cython.ulonglong, number=double)
    cdef unsigned long long read_vector(self, unsigned long long field, Py_ssize_t place, bytes data) except? 0
    @cython.locals(total=cython.ulonglong, prose=Prose, word=str)
    cdef unsigned long long read_item(self, unsigned long long field, Py_ssize_t place, item) except? 0
    cdef unsigned long long read_token(self, unsigned long long field, Py_ssize_t place, unsigned long long token) except? 0
    cdef void prefetch(self, Cells cells) noexcept
    cdef int add_habit(self, str name, double share) except -1
    cdef void learn(self, Cells cells, Py_ssize_t own, double weight) noexcept
    @cython.locals(was_held=bint, has_numbers=bint, left=double)
    cpdef bint unlearn(self, Cells cells, Py_ssize_t own, double weight, Clock clock) noexcept
