cimport cython

@cython.locals(run=list)
cpdef tuple sort_out(list messages)
cpdef send_each(produce, topic, number, messages, make_room)
