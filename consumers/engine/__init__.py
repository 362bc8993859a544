"""Cases in, answers and lessons out. It knows no Kafka and no HTTP, and takes its time from its host."""
