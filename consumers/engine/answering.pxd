from streamnb._hosting.served cimport ServedModel
from streamnb.consumers.cases cimport Answer, Event

cpdef Answer answer_to(Event event, ServedModel served, decide, bint waits)
