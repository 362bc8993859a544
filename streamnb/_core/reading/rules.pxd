cimport cython

from streamnb._core.reading.text cimport bare, cut, fold, has_digit, is_iso_moment, is_prose, may_be_number, plain_number, words
from streamnb._core.reading.text_v1 cimport fold_v1, is_prose_v1, words_v1

cdef Py_ssize_t LONGEST_DATE, REMEMBERED_LENGTH, REMEMBERED_STRINGS
cdef str PROSE, DATE

cdef class ReadingRules:
    cdef readonly bint keeps_known_lists, weighs_codes_and_presence, reads_vectors
    cdef list remembered

    @cython.final
    @cython.locals(remembered=dict)
    cdef reading_of(self, str given, bint under_date_key, bint under_id_key)
    @cython.final
    cdef read(self, str text, bint under_date_key, bint under_id_key)
    cpdef bint is_date(self, str text, bint under_date_key, bint under_id_key) except -1
    cpdef number_in(self, str text)
    cdef bint is_prose(self, str text) except -1
    cdef list words(self, str text)
    cdef str token(self, str text)
    cdef tuple whole(self, str text)
    cdef tuple tokens(self, str text)
    cdef tuple item_tokens(self, str text)
    cpdef members(self, item)

cdef class Version2(ReadingRules):
    cdef bint is_prose(self, str text) except -1
    cdef list words(self, str text)
    cdef str token(self, str text)

cdef class Version3(Version2):
    @cython.locals(may_be_date=bint)
    cpdef bint is_date(self, str text, bint under_date_key, bint under_id_key) except -1
    cpdef number_in(self, str text)
    @cython.locals(token=str, word=str, parts=dict, count=Py_ssize_t, has_letters=bint)
    cdef tuple tokens(self, str text)
    cdef tuple item_tokens(self, str text)
    cpdef members(self, item)
