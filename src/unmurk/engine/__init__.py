"""Runs a list of stages over frames. It alone has buffers and a memory budget, and hands out the threads."""
