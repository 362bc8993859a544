cpdef parse_json(data)
