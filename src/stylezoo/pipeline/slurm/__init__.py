"""The pipeline as Slurm jobs that work in a snapshot of the workspace."""
