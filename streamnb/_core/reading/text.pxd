cimport cython

cdef Py_ssize_t MAX_TEXT

cdef bint is_iso_moment(str text) except -1
cdef str cut(str text)
@cython.locals(letter=Py_UCS4, upper=bint)
cdef str fold(str text)
cdef bint is_unspaced(long code) noexcept
cdef bint is_prose(str text) except -1
cdef bint in_word(Py_UCS4 letter) except -1
@cython.locals(start=Py_ssize_t, end=Py_ssize_t, first=Py_ssize_t)
cdef list words(str text)
