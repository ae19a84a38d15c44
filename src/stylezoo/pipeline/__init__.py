"""The stages that dvc.yaml runs, and the ways to run many of them: on GPUs or on Slurm."""
