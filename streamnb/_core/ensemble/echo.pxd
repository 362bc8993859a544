cimport cython

from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.reader cimport Reader
from streamnb._core.reading.sample cimport IGNORED, Sample

cdef class EchoReader(Reader):
    cdef Sample source

    cdef read_mapping(self, x)
