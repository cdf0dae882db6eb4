"""A saved model is loaded and used without importing torch."""

import subprocess
import sys
from pathlib import Path

FILES = Path(__file__).parent / "model_files_v1"
SCRIPT = """
import sys, warnings
from pathlib import Path
import gceals

warnings.simplefilter("ignore")
table = gceals.read_table("table.csv")
for path in sorted(Path().glob("*.gceals")):
    model = gceals.load(path)
    for method in "predict", "predict_proba", "transform", "assign":
        if hasattr(model, method):
            assert len(getattr(model, method)(table)) == len(table)
    print(type(model).__name__, "torch" in sys.modules)
"""


def test_no_model_needs_torch_to_label_rows():
    done = subprocess.run([sys.executable, "-c", SCRIPT], cwd=FILES, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    imported = dict(line.split() for line in done.stdout.splitlines())
    assert {"GCEALS", "KMFM", "DEC", "DKM"} <= imported.keys()
    assert set(imported.values()) == {"False"}, imported
