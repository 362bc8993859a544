cimport cython

from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.fields cimport BERNOULLI, Field
from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.reader cimport Reader, number_of
from streamnb._core.reading.sample cimport IGNORED, NUMBER, POINT, TOKEN, Sample

cdef object _CODEC, _write

cpdef bytearray line_of(list parts, bint is_plain)
@cython.locals(sample=Sample, is_plain=bint, parts=list)
cpdef bytearray record_of(Engine engine, label, double weight, double moment)

cdef class RecordReader(Reader):
    cpdef serve(self, Engine engine)
    @cython.locals(field=Field, at=Py_ssize_t, number=double)
    cdef read(self, x)
