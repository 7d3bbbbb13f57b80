"""Files and arrays to frames, and back. The only importer of PyAV."""
