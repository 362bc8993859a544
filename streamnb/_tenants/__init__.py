"""One model for many customers: a shared `CalibratedNB`, and a small table of counts for each tenant."""
