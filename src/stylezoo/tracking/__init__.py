"""Each run's own record, and MLflow as a mirror of those records and of the zoo."""
