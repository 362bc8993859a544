cimport cython

from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.fields cimport BERNOULLI, Field
from streamnb._core.reading.reader cimport AutomaticReader
from streamnb._core.reading.sample cimport TOKEN
from streamnb._core.reading.text cimport fold, words

cdef Py_ssize_t SHORT_LETTERS, SHORT_WORDS, KEPT_TEXTS

cdef class ProseReader(AutomaticReader):
    cdef dict recent
    cdef Py_ssize_t kept

    @cython.locals(found=list, folded=str, is_short=bint)
    cdef read_words(self, Field field, str text)
