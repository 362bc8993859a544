"""Avro, Protobuf and JSON Schema values, read by the schemas of a Schema Registry. Needs `streamnb[registry]`."""
