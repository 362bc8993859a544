cimport cython

from streamnb._core.history.pages cimport Page, Pages

cdef Py_ssize_t SHARES, LATEST, CODES, WEIGHTS, FIRST, EARLIER
cdef long long TAGS, MOST_CODES
cdef double ROUNDING

cdef long long word_of(long long tick, long long code, long long tag) noexcept
cdef long long code_in(long long word) noexcept
cdef long long tick_in(long long word) noexcept

@cython.final
cdef class Labels:
    cdef Pages table
    cdef Page page
    cdef Py_ssize_t at

    cdef int open(self, Py_ssize_t row, bint to_write) except -1
    cdef long long word(self, Py_ssize_t place) noexcept
    cdef double weight(self, Py_ssize_t slot) noexcept
    cdef double share(self, Py_ssize_t slot) noexcept
    cdef long long code(self, Py_ssize_t slot) noexcept
    cdef Py_ssize_t slots(self) noexcept
    @cython.locals(slot=Py_ssize_t)
    cdef Py_ssize_t slot_of(self, long long code) noexcept
    cdef long long last_code(self) noexcept
    @cython.locals(start="long long", place=Py_ssize_t)
    cdef long long streak_start(self) noexcept
    @cython.locals(place=Py_ssize_t)
    cdef long long last_code_with(self, long long tag) noexcept
    @cython.locals(slot=Py_ssize_t)
    cdef void fade(self, double factor) noexcept
    @cython.locals(slot=Py_ssize_t, other=Py_ssize_t, at=Py_ssize_t, loss=double)
    cdef void weigh(self, long long code, double weight) noexcept
    @cython.locals(place=Py_ssize_t, at=Py_ssize_t, is_placed=bint)
    cdef void add(self, long long word, double weight) noexcept
    @cython.locals(place=Py_ssize_t, later=Py_ssize_t, at=Py_ssize_t)
    cdef void remove(self, long long word, double weight) noexcept
    cdef void lessen(self, Py_ssize_t place, double weight) noexcept
    @cython.locals(place=Py_ssize_t, at=Py_ssize_t)
    cdef void join_class(self, long long old, long long into) noexcept
