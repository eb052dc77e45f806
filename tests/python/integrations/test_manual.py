import re
import subprocess
import sys


def test_the_programs_of_the_python_page_run(root, checkpoint, tmp_path):
    page = (root / "docs/python.md").read_text()
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    program = program.replace("HuggingFaceTB/SmolLM2-135M-Instruct", str(checkpoint))
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.startswith("john@example.com ")
