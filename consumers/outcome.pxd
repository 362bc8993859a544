cimport cython

from streamnb.consumers.cases cimport Answer, Case, Event

@cython.final
cdef class Answers:
    cdef readonly object partition
    cdef readonly list records, guesses, event_ids, extras

@cython.final
cdef class Scored:
    cdef readonly list labels, predictions, probabilities, acted

@cython.final
cdef class Outcome:
    cdef readonly dict answers, late_labels
    cdef readonly Scored scored
    cdef readonly list repeats, rejects, forgotten
    cdef readonly object records
    cdef public long long learned, skipped, skipped_labels, repeated_labels, late_again, answered_rejects
    cdef Answers _latest

    cpdef add_answer(self, Event event, Answer answer)
    cpdef add_score(self, label, Answer answer)
    cpdef count(self, label_outcome)
