cpdef bytes position(timestamp, is_label, partition, offset)
