cimport cython

@cython.final
cdef class Entities:
    cdef readonly Py_ssize_t limit, size, evicted
    cdef int oldest, newest
    cdef long long multiplier
    cdef long long[::1] keys
    cdef int[::1] older, newer, chain, heads

    cdef Py_ssize_t head_of(self, long long key) noexcept
    @cython.locals(row=int)
    cdef int find(self, long long key) except -2
    cdef use(self, int row)
    cdef int append(self, int row) except -1
    @cython.locals(row=int)
    cdef int add(self, long long key) except -1
    @cython.locals(last=int)
    cdef int remove(self, int row) except -1
    cdef int link(self, int before, int after) except -1
    cdef int enchain(self, int row) except -1
    cdef unchain(self, int row)
    cdef int make_room(self) except -1
    @cython.locals(row=int)
    cdef int rehash(self, Py_ssize_t heads) except -1
    @cython.locals(row=int, reached=Py_ssize_t)
    cpdef restore(self, keys, older, evicted)
