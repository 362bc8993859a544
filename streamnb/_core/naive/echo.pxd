cimport cython

from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.reader cimport Reader
from streamnb._core.reading.sample cimport IGNORED, POINT, Sample

cdef class EchoReader(Reader):
    cdef Sample source

    cdef read_mapping(self, x)
    @cython.final
    cdef repeat(self, Py_ssize_t i, item)

cdef class CategoryEchoReader(EchoReader):
    cdef read_mapping(self, x)
