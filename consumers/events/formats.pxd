# Compiled for the sake of `decode`, which runs for each record.
