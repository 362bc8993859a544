from streamnb.consumers.events.decoding cimport parse_json
