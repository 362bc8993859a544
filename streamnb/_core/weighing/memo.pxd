cimport cython
from libc.math cimport INFINITY, sqrt

from streamnb._core.columns.rows cimport as_int
from streamnb._core.classes cimport Classes
from streamnb._core.weighing.members cimport Member
from streamnb._core.reading.prose cimport key_of
from streamnb._core.weighing.matrix cimport CLIP, WHOLE, TermMatrix

cdef Py_ssize_t HEADER, MIN_CLASSES, MAX_CLASSES, VALUES
cdef unsigned long long CODE_BITS

cdef Py_ssize_t to_byte(double value) noexcept
@cython.locals(level=double)
cdef double from_byte(Py_ssize_t byte) noexcept
@cython.locals(member=Member, code=Py_ssize_t)
cdef Py_ssize_t layout_of(list member_of_kind) except -1
cdef Py_ssize_t class_code(Classes classes, Py_ssize_t slot) except -1
@cython.locals(best=Py_ssize_t, chosen=Py_ssize_t, c=Py_ssize_t)
cdef Py_ssize_t choose_classes(TermMatrix matrix, Py_ssize_t most) noexcept
cdef Py_ssize_t put_number(bytearray memo, Py_ssize_t at, long long number) except -1
@cython.locals(memo=bytearray, kept=Py_ssize_t, at=Py_ssize_t, previous=cython.longlong,
               first=double, k=Py_ssize_t)
cdef bytes write_memo(TermMatrix matrix, list member_of_kind)

@cython.final
cdef class MemoReader:
    cdef bytes memo
    cdef Py_ssize_t at

    cdef Py_ssize_t byte(self) except -1
    @cython.locals(number=cython.longlong, part=cython.longlong, shift=int)
    cdef Py_ssize_t number(self) except -1
    @cython.locals(kept=Py_ssize_t, column=Py_ssize_t, code=cython.longlong, found=Py_ssize_t,
                   c=Py_ssize_t)
    cdef Py_ssize_t read_classes(self, TermMatrix matrix, Py_ssize_t slot) except -2
    @cython.locals(code=cython.longlong, kind=Py_ssize_t, place=Py_ssize_t, term=Py_ssize_t, member=Member)
    cdef read_terms(self, TermMatrix matrix, list member_of_kind)

@cython.locals(reader=MemoReader, column=Py_ssize_t)
cdef Py_ssize_t read_memo(bytes memo, TermMatrix matrix, list member_of_kind, Py_ssize_t slot) except -2
