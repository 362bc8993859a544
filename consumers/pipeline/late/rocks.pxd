# Compiled for the sake of its loops over keys.
