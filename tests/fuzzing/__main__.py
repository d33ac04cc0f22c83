"""python -m tests.fuzzing TARGET [libFuzzer's options]. It needs atheris, and is no part of CI.

A find is written to finds/, where the tests run it ever after.
"""

import shutil
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gateway"]):
    from tests import planted
    from tests.fuzzing.targets import FINDS, TARGETS
    from tests.making import EXAMPLES

_HTTP = b"POST http://a/?b=c HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
_SEEDS = {
    "icap": b"REQMOD icap://x/reqmod ICAP/1.0\r\nPreview: 2\r\nEncapsulated: req-hdr=0, req-body=%d"
    b"\r\n\r\n%s2\r\nhe\r\n0\r\n\r\n1\r\nl\r\n0; ieof\r\n\r\n" % (len(_HTTP), _HTTP),
    "milter": b"O\0\0\0\6\0\0\0\x7f\0\0\0\0\xffCh\0004\0\1::1\0"
    b"\xffDMi\0A\0\xffM<a>\0\xffR<b>\0\xffLa\0b\0\xffE",
    "events": b'{"id": "1", "kind": "mail", "recipients": ["a@b"], "content_base64": "aGk="}',
    "values": f"卡\t号\n{planted.CARD}\t{planted.IBAN} password: {planted.AWS} To: a@b.cn".encode(),
    "requests": _HTTP
    + b'--b\r\nContent-Disposition: form-data; name="a"\r\n\r\n{"a":[1]}\r\n--b--',
}

name, *options = sys.argv[1:]
corpus = Path("build/fuzzing") / name
corpus.mkdir(parents=True, exist_ok=True)
(corpus / "seed").write_bytes(_SEEDS.get(name, b""))
for path in EXAMPLES.glob("[fm]*/*") if name == "files" else ():
    shutil.copy(path, corpus)
FINDS.mkdir(exist_ok=True)
own = [f"-artifact_prefix={FINDS}/{name}-", "-timeout=30", "-max_total_time=600"]
atheris.Setup([sys.argv[0], str(corpus), *own, *options], TARGETS[name])
atheris.Fuzz()
