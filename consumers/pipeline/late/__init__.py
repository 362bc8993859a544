"""Labels that come on a topic of their own, and the records that wait for each other."""
