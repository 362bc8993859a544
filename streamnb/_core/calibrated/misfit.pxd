cimport cython
from libc.math cimport INFINITY, NAN, log, sqrt

from streamnb._core.calibrated.buckets cimport bucket_of
from streamnb._core.calibrated.numbers cimport Level, Numbers
from streamnb._core.calibrated.vectors cimport Vectors
from streamnb._core.classes cimport Classes
from streamnb._core.columns.column cimport Column
from streamnb._core.columns.counts cimport Counts
from streamnb._core.columns.gaussian cimport MEAN, VARIANCE, WEIGHT, Gaussian
from streamnb._core.columns.histogram cimport Histogram
from streamnb._core.naive.engine cimport Engine
from streamnb._core.reading.prose cimport Prose
from streamnb._core.reading.sample cimport Sample
from streamnb._core.weighing.fits cimport Fits

cdef Py_ssize_t VECTORS, TEXTS, VALUES, EMBEDDING_WIDTH
cdef double LEAST_SHARE, KNOWN_AT_ALL, FREEDOM, MOST_WORDS_IN_NAME

@cython.final
cdef class Misfit:
    cdef Py_ssize_t size
    cdef double[::1] sizes, counts, means, variances, sums, weights
    cdef bint is_recognised

    cdef int start(self, Py_ssize_t size) except -1
    @cython.locals(had=double, total=double, weight=double, fit=double)
    cdef void add_word(self, Py_ssize_t part) noexcept
    cdef void add_category(self) noexcept
    cdef double surprise(self, Py_ssize_t c, double count) noexcept
    cdef double lack(self, Py_ssize_t c) noexcept
    @cython.locals(total=double, shift=double, variance=double, origin=double, mean=double, gap=double, spread=double,
                   within=double, between=double, squared=double, varies=bint)
    cdef void add_number(self, double number) noexcept
    @cython.locals(least=double, c=Py_ssize_t)
    cdef double least(self, Py_ssize_t part) noexcept
    cdef tuple fit(self)

cdef class EngineFits(Fits):
    cdef Engine engine
    cdef Misfit misfit
    cdef double per_unit

    cdef tuple measure(self)
    @cython.locals(classes=Classes, sample=Sample, misfit=Misfit, column=Column, c=Py_ssize_t)
    cpdef tuple measure_without(self, list slots)
    @cython.locals(body=Level, bucket=Py_ssize_t, had=double)
    cdef add_number(self, Numbers column, double number)
    @cython.locals(misfit=Misfit, weight=double)
    cdef add_curve(self, Gaussian curve, double number)
    @cython.locals(below=double, above=double)
    cdef add_histogram(self, Histogram column, double number)
    @cython.locals(misfit=Misfit, tokens=double, samples=double, is_known=bint)
    cdef add_tokens(self, Counts column, item)
    @cython.locals(distance=double)
    cdef add_vector(self, Vectors column, bytes item)
