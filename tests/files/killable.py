"""The command as a process of its own, which a signal hits at a chosen moment.

usage: killable.py SIGNAL MOMENT ARGUMENTS...
"""

import os
import signal
import sys

from filekit import Gain

from unmurk.cli import main
from unmurk.jobs import methods, run, workspace
from unmurk.media import video_writer

name, moment, *arguments = sys.argv[1:]


def strike(now):
    if now == moment:
        os.kill(os.getpid(), getattr(signal, name))


class Struck(Gain):
    def learn(self):
        strike("fit")
        return super().learn()

    def restore(self, fit, start, stop):
        for number, frame in enumerate(super().restore(fit, start, stop), start):
            strike(f"frame-{number}")
            yield frame


def before(owner, function, now):
    original = getattr(owner, function)
    setattr(owner, function, lambda *given, **named: strike(now) or original(*given, **named))


methods.create_method = Struck
before(video_writer.VideoWriter, "_video_packets", "join")
before(run, "publish", "publish")
before(workspace.shutil, "rmtree", "tidy")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
sys.exit(main(arguments))
