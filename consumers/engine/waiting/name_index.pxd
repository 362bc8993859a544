cimport cython

cdef long long _FIRST_SIZE

@cython.locals(code=cython.longlong, i=int)
cpdef Py_ssize_t hash_of(bytes name) except -1

@cython.final
cdef class NameIndex:
    cdef unsigned int[::1] _slots
    cdef long long _size, _count

    cdef _allocate(self, long long size)
    cdef Py_ssize_t _home(self, long long code) noexcept
    @cython.locals(i=cython.longlong)
    cdef Py_ssize_t _slot_of(self, long long code) except -1
    cpdef Py_ssize_t get(self, long long code) except -2
    cpdef put(self, long long code, long long value)
    @cython.locals(slots="unsigned int[::1]", size=cython.longlong, old=cython.longlong)
    cdef _grow(self)
    @cython.locals(gap=cython.longlong, i=cython.longlong)
    cpdef remove(self, long long code)
    cdef Py_ssize_t _distance(self, long long start, long long end) noexcept
