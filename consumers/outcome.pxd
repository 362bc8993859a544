cimport cython

@cython.final
cdef class Answers:
    cdef readonly object partition
    cdef readonly bint keeps_events
    cdef readonly list records, events, guesses, event_ids, extras

@cython.final
cdef class Scored:
    cdef readonly list labels, predictions, probabilities, acted

@cython.final
cdef class Outcome:
    cdef readonly dict answers
    cdef readonly Scored scored
    cdef readonly list rejects
    cdef readonly object records, late_labels
    cdef public object repeats
    cdef public long long learned, skipped, skipped_labels
    cdef object _wants_events

    cpdef Answers answers_of(self, partition)
