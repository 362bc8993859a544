cimport cython

cdef Py_ssize_t MAX_TEXT, LONGEST_NUMBER
cdef int LETTER, UNSPACED, SYMBOL, PICTURE, STOP, SPACE, INVISIBLE, DECORATION, OTHER
cdef bytearray ROLES
cdef str TONES

cdef bint is_iso_moment(str text) except -1
@cython.locals(letter=Py_UCS4)
cdef bint has_digit(str text) except -1
@cython.locals(letter=Py_UCS4, digits=Py_ssize_t, letters=Py_ssize_t)
cdef bint may_be_number(str text) except -1
@cython.locals(first=Py_ssize_t, point=Py_ssize_t, at=Py_ssize_t)
cdef plain_number(str text)
cdef str cut(str text)
@cython.locals(code=Py_ssize_t)
cdef int role(Py_UCS4 letter) except -1
cdef int role_at(str text, Py_ssize_t at) except -1
@cython.locals(letter=Py_UCS4, upper=bint)
cdef str fold(str text)
@cython.locals(letter=Py_UCS4, kept=Py_UCS4)
cdef str fold_unicode(str text)
@cython.locals(letter=Py_UCS4, start=Py_ssize_t, at=Py_ssize_t, base=long)
cdef str undecorated(str text)
cdef bint decorates(Py_UCS4 letter, long base) except -1
@cython.locals(letter=Py_UCS4)
cdef bint is_prose(str text) except -1
@cython.locals(start=Py_ssize_t, end=Py_ssize_t, at=Py_ssize_t)
cdef str bare(str token)
@cython.locals(start=Py_ssize_t, end=Py_ssize_t, first=Py_ssize_t)
cdef list words(str text)
@cython.locals(after=Py_ssize_t)
cdef Py_ssize_t end_of_grade(str text, Py_ssize_t end) except -1
cdef bint is_minus(str text, Py_ssize_t at) except -1
@cython.locals(end=Py_ssize_t)
cdef Py_ssize_t add_symbol(str text, Py_ssize_t start, list found) except -1
cdef bint is_half_flag(Py_UCS4 letter) noexcept
