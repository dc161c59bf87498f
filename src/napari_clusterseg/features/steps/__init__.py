"""Feature steps: one file for each. A new one needs no entry anywhere else."""
