cimport cython

cdef Py_ssize_t SPELLED_WORDS
cdef unsigned long long ALL_BITS, PRIME, EDGE

@cython.locals(code=cython.ulonglong)
cpdef unsigned long long chained(unsigned long long key, unsigned long long part) noexcept
@cython.locals(key=cython.ulonglong, letter=Py_UCS4)
cpdef unsigned long long text_key(str text) noexcept
cdef unsigned long long key_of(value) except? 0

@cython.final
cdef class Prose:
    cdef readonly list sequence, words
    cdef readonly Py_ssize_t first_pair, first_gram, size, spelled
    cdef readonly unsigned long long[::1] keys
    cdef readonly str whole
    cdef readonly unsigned long long whole_key
    cdef Py_ssize_t mask

    @cython.locals(word=str, room=Py_ssize_t, previous=cython.ulonglong, key=cython.ulonglong, i=Py_ssize_t,
                   waiting=Py_ssize_t)
    cdef fill(self, list words)
    @cython.locals(position=Py_ssize_t, start=Py_ssize_t)
    cdef bint add(self, unsigned long long key) noexcept
    @cython.locals(one=cython.ulonglong, two=cython.ulonglong, three=cython.ulonglong, code=cython.ulonglong,
                   letter=Py_UCS4, at=Py_ssize_t)
    cdef void spell(self, str word) noexcept
