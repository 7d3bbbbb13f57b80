"""What a new process does before its work."""

import os
import subprocess
import sys


def run(script, **environment):
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_run_with_no_network_does_not_import_pytorch():
    script = """
import sys, numpy, unmurk
frames = numpy.random.default_rng(0).integers(0, 40, (6, 48, 64, 3), numpy.uint8)
for settings in unmurk.Dark(preset="fast"), unmurk.Water(), unmurk.Deflicker():
    unmurk.restore_frames(frames, settings)
print("torch" in sys.modules)
"""
    assert run(script) == "False\n"


def test_compiling_is_announced_and_is_kept_where_the_source_cannot_be_written_beside(tmp_path):
    kernel = "from unmurk.kernels.compiling import kernel\n\n@kernel\ndef twice(x):\n    return 2 * x\n"
    (tmp_path / "mine.py").write_text(kernel)
    (tmp_path / "__pycache__").touch()  # which stops root too
    script = f"""
import sys
sys.path.insert(0, {str(tmp_path)!r})
from unmurk.kernels.compiling import announcing_compilation
from mine import twice
with announcing_compilation(print):
    twice(1)
"""
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "LOCALAPPDATA": str(tmp_path)}
    assert "compiling" in run(script, **home)
    assert run(script, **home) == ""
