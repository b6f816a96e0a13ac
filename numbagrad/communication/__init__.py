"""The ranks of a job, and the collectives among them, over MPI."""
