"""Draw the guide's pictures again, with the guide's own code: python docs/images/make.py"""

import contextlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
GUIDE = (HERE.parent / "guide.md").read_text(encoding="utf-8")

with contextlib.chdir(HERE):
    blocks = re.findall(r"^```python\n(.*?)^```", GUIDE, re.MULTILINE | re.DOTALL)
    last = max(index for index, block in enumerate(blocks) if "savefig" in block)
    exec("\n".join(blocks[: last + 1]))
    for command in re.findall(r"^keras-transformer (.*)", GUIDE, re.MULTILINE):
        subprocess.run([sys.executable, "-m", "keras_transformer", *shlex.split(command)], check=True)
