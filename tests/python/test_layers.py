"""The one rule about imports that the contracts in .importlinter cannot state."""

import pathlib
import re

PACKAGE = pathlib.Path(__file__).parents[2] / "python" / "ogive"


def test_modules_below_the_command_line_take_only_the_extension_from_the_top_package():
    paths = {*PACKAGE.rglob("*.py")} - {*PACKAGE.glob("_cli/*.py"), PACKAGE / "__init__.py"}
    pattern = re.compile(r"^ *(import ogive\b.*|from ogive import .*)", re.MULTILINE)
    assert {line for path in paths for line in pattern.findall(path.read_text())} == {
        "from ogive import _core"
    }
