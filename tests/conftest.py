import gc

from hypothesis import settings

from unmurk.cli.process import loading_libraries

with loading_libraries():  # tuned as the command is, or spinning threads and page faults slow the whole suite
    import torch
gc.unfreeze()  # Hypothesis asks the collector who refers to its generator

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)  # as in the command: with more, small tests take seconds on a busy machine
