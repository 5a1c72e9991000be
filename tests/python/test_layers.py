import ast
import graphlib
import pathlib

PACKAGE = pathlib.Path(__file__).parents[2] / "python" / "ogive"


def test_no_modules_import_each_other_even_inside_a_function():
    files = {
        ".".join(("ogive", *path.relative_to(PACKAGE).with_suffix("").parts)).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }

    def imported(path):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            for alias in node.names if isinstance(node, ast.ImportFrom) else ():
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in files or whole == "ogive._core" else node.module

    order = list(
        graphlib.TopologicalSorter({name: {*imported(files[name])} for name in files}).static_order()
    )
    assert order.index("ogive._core") < order.index("ogive._dask.kde") < order.index("ogive")
