"""A file's way through a method: segments, resuming, batches, the cluster, and the record of a run."""
