import json
import os
import subprocess
import sys
import sysconfig
import zipfile

from tests.making import FLOOR_PRICE, ROOT


def test_the_wheel_scans_outside_the_checkout_without_torch(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    (tmp_path / "site" / "torch.py").write_text("raise ImportError")
    (tmp_path / "note.txt").write_text(FLOOR_PRICE)
    # A bare environment: the dependencies are on its path, and the link to the checkout is not.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    result = subprocess.run(
        [tmp_path / "bare/bin/python", "-m", "gateway", "scan", "note.txt", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
    )
    assert json.loads(result.stdout)["findings"][0]["rule"] == "floor-price"
