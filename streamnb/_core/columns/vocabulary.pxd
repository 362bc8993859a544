cimport cython
from libc.stdint cimport int64_t

from streamnb._core.classes cimport Classes
from streamnb._core.clock cimport Clock

cdef extern from *:
    """
    #ifdef __GNUC__
    #define streamnb_hint(address) __builtin_prefetch(address)
    #else
    #define streamnb_hint(address) ((void)0)
    #endif
    #define streamnb_hint_entry(list, i) streamnb_hint(&((PyListObject *)(list))->ob_item[i])
    /* A string's characters often lie in the cache line after its header. */
    #define streamnb_hint_object(list, i) \\
        (streamnb_hint(PyList_GET_ITEM(list, i)), streamnb_hint((char *)PyList_GET_ITEM(list, i) + 56))
    /* Unlike `del` and `pop`, it allocates nothing, and so cannot fail. */
    static inline void streamnb_truncate(PyObject *list, Py_ssize_t size) {
        while (Py_SIZE(list) > size) {
            Py_SET_SIZE(list, Py_SIZE(list) - 1);
            Py_DECREF(((PyListObject *)list)->ob_item[Py_SIZE(list)]);
        }
    }
    /* Whether an item is the token, or the same ASCII text. If not, `==` must decide. */
    static inline int streamnb_is_surely(PyObject *list, Py_ssize_t i, PyObject *token) {
        PyObject *item = PyList_GET_ITEM(list, i);
        return item == token || (
            PyUnicode_CheckExact(item) && PyUnicode_IS_COMPACT_ASCII(item)
            && PyUnicode_CheckExact(token) && PyUnicode_IS_COMPACT_ASCII(token)
            && PyUnicode_GET_LENGTH(item) == PyUnicode_GET_LENGTH(token)
            && !memcmp(PyUnicode_DATA(item), PyUnicode_DATA(token), PyUnicode_GET_LENGTH(item)));
    }
    """
    bint is_surely "streamnb_is_surely"(list items, Py_ssize_t i, token) noexcept
    void truncate "streamnb_truncate"(list items, Py_ssize_t size) noexcept
    void hint "streamnb_hint"(const void *address) noexcept
    void hint_entry "streamnb_hint_entry"(list items, Py_ssize_t i) noexcept
    void hint_object "streamnb_hint_object"(list items, Py_ssize_t i) noexcept

cdef unsigned long long GOLDEN_RATIO, LOW_HALF

@cython.locals(code=cython.ulonglong)
cdef unsigned int scatter(token) except? 0

@cython.final
cdef class Vocabulary:
    cdef Classes classes
    cdef Clock clock
    cdef readonly list tokens
    cdef readonly Py_ssize_t known
    cdef readonly bint crowded
    cdef public double[::1] totals
    cdef readonly double[::1] counts
    cdef readonly int[::1] owners
    cdef readonly unsigned char[::1] hits
    cdef int[::1] table, heads, links
    cdef unsigned int[::1] codes
    cdef Py_ssize_t cells_used, gathered, free_cell

    cdef Py_ssize_t probe(self, token, unsigned int code) except -1
    cpdef Py_ssize_t find(self, token) except -2
    @cython.locals(position=Py_ssize_t, index=Py_ssize_t, cell=Py_ssize_t)
    cdef int prefetch(self, token, int step) except -1
    cdef Py_ssize_t admit(self, token) except -1
    @cython.locals(size=Py_ssize_t, position=Py_ssize_t)
    cdef rebuild_table(self)
    cdef Py_ssize_t cell_of(self, Py_ssize_t index, Py_ssize_t slot) noexcept
    cdef Py_ssize_t new_cell(self, Py_ssize_t index, Py_ssize_t slot) except -1
    cdef double weight(self, Py_ssize_t index) noexcept
    cdef int64_t reserve(self, token, Py_ssize_t slot) except -1
    cdef int64_t place_in(self, long long index, Py_ssize_t slot) except -1
    @cython.locals(index=cython.longlong, cell=Py_ssize_t)
    cdef int64_t locate(self, token, Py_ssize_t slot) except -2
    cdef inline Py_ssize_t cell_at(self, long long place) noexcept
    @cython.locals(index=Py_ssize_t, before=double)
    cdef Py_ssize_t add(self, long long place, Py_ssize_t slot, double amount) noexcept
    cpdef double spread(self, token) except -1
    cpdef double count(self, token, Py_ssize_t slot) except -1
    @cython.locals(index=Py_ssize_t)
    cdef void subtract(self, long long place, Py_ssize_t slot, double amount) noexcept
    cdef Py_ssize_t prune(self, token) except -1
    @cython.locals(position=Py_ssize_t)
    cdef Py_ssize_t position_of(self, Py_ssize_t index) noexcept
    cdef bint release_empty_cells(self, Py_ssize_t index) noexcept
    cdef move(self, Py_ssize_t source, Py_ssize_t target)
    cdef remove(self, Py_ssize_t index)
    cdef void recount(self, double factor) noexcept
    @cython.locals(kept=Py_ssize_t)
    cpdef drop_empty(self)
    cpdef sweep(self, double factor)
    cdef bint is_scattered(self) noexcept
    @cython.locals(heads="int[::1]", links="int[::1]", owners="int[::1]", counts="double[::1]")
    cdef gather(self)
    cpdef evict(self, const int[::1] indexes)
    @cython.locals(weights="double[::1]")
    cpdef weights(self)
    @cython.locals(lengths="int[::1]", cells="int[::1]")
    cpdef tuple chained_cells(self)
    @cython.locals(start=Py_ssize_t, index=Py_ssize_t, at=Py_ssize_t)
    cpdef add_all(self, list tokens, const int[::1] lengths, const int[::1] slots, const double[::1] counts)
