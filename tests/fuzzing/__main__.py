"""python -m tests.fuzzing TARGET [libFuzzer's options]. It needs atheris, and is no part of CI.

A find is written to finds/, where the tests run it ever after.
"""

import shutil
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gateway"]):
    from tests.fuzzing.targets import FINDS, SEEDS, TARGETS
    from tests.making import EXAMPLES

name, *options = sys.argv[1:]
corpus = Path("build/fuzzing") / name
corpus.mkdir(parents=True, exist_ok=True)
(corpus / "seed").write_bytes(SEEDS.get(name, b""))
for path in EXAMPLES.glob("[fm]*/*") if name == "files" else ():
    shutil.copy(path, corpus)
FINDS.mkdir(exist_ok=True)
own = [f"-artifact_prefix={FINDS}/{name}-", "-timeout=30", "-max_total_time=600"]
atheris.Setup([sys.argv[0], str(corpus), *own, *options], TARGETS[name])
atheris.Fuzz()
