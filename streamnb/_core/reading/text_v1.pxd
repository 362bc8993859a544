cimport cython

from streamnb._core.reading.text cimport cut

@cython.locals(letter=Py_UCS4, upper=bint)
cdef str fold_v1(str text)
cdef bint is_unspaced(long code) noexcept
cdef bint is_prose_v1(str text) except -1
cdef bint in_word(Py_UCS4 letter) except -1
@cython.locals(start=Py_ssize_t, end=Py_ssize_t, first=Py_ssize_t)
cdef list words_v1(str text)
