"""public_names.txt is what releases have promised. A line may be added or gain an optional parameter."""

import ast
import enum
import importlib.metadata
import inspect
import pathlib
import re
import subprocess
import sys
import types

import ogive

LISTED = pathlib.Path(__file__).with_name("public_names.txt").read_text().splitlines()
DOCS = pathlib.Path(__file__).parents[2] / "docs"
#: Members that are public despite their underscores.
HOOKS = (
    r"__(init|call|len|iter|[gs]etitem|eq|neg|[ir]?(add|sub|mul|truediv))__"
    r"|_(to|from)_(uhi|boost_histogram)_|_repr_html_"
)


def is_compiled(thing):
    return hasattr(thing, "__nb_signature__")


def without_types(definition, defaults):
    """The parameters in one of nanobind's definitions, where \\0 stands for the first default."""
    parameters = ast.parse(re.sub(r"\\=?(\d+)", r"\1", definition) + ": ...").body[0].args
    for parameter in ast.walk(parameters):
        parameter.annotation = None
    for default in filter(None, parameters.defaults + parameters.kw_defaults):
        value = defaults[default.value]
        default.value = str(value) if isinstance(value, enum.Enum) else ... if "0x" in repr(value) else value
    return f"({ast.unparse(parameters)})"


def signatures(function):
    if is_compiled(function):
        return [without_types(definition, defaults) for definition, _, defaults in function.__nb_signature__]
    parameters = inspect.signature(function).parameters.values()
    return [str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))]


def members(kind):
    if issubclass(kind, enum.Enum):
        return list(kind.__members__)
    if kind is ogive.sklearn.KernelDensity:  # whose other members are scikit-learn's
        return ["__init__", "fit", "sample", "score", "score_samples"]
    example = kind([0, 1]) if kind in (ogive.gaussian_kde, ogive.Density) else kind
    names = set(dir(example)) - set(dir(Exception) if issubclass(kind, Exception) else ())
    return [
        name
        for name in sorted(names)
        if (not name.startswith("_") or re.fullmatch(HOOKS, name))
        and not isinstance(getattr(kind, name, None), types.WrapperDescriptorType)  # which every object has
    ]


def lines(path, thing):
    if inspect.isfunction(thing) or inspect.ismethod(thing) or is_compiled(thing):
        return [path + signature for signature in signatures(thing)]
    names = thing.__all__ if inspect.ismodule(thing) else members(thing) if inspect.isclass(thing) else []
    return [path, *(line for name in names for line in lines(f"{path}.{name}", getattr(thing, name, None)))]


def framework_lines(name):
    """Read from the source, since these tests need neither framework."""
    yield f"ogive.{name}"
    for node in ast.parse(pathlib.Path(ogive.__file__).with_name(f"{name}.py").read_text()).body:
        if isinstance(node, ast.FunctionDef):
            for parameter in ast.walk(node.args):
                parameter.annotation = None
            yield f"ogive.{name}.{node.name}({ast.unparse(node.args)})"


def help_of(*command):
    program = [sys.executable, "-m", "ogive", *command, "--help"]
    return subprocess.run(program, capture_output=True, text=True, check=True).stdout


def command_lines():
    """Each command, each of its flags, and the choices of those that list them."""
    for command in re.findall(r"^    ([a-z]+)  ", help_of(), re.MULTILINE):
        yield f"$ ogive {command}"
        for entry in re.findall(r"^  (-.*?)(?:  |$)", help_of(command), re.MULTILINE):
            for flag in re.findall(r"(?<![\w-])--?[a-z][\w-]*(?: \{.*?\})?", entry):
                yield f"$ ogive {command} {flag}"


def test_every_promised_name_is_there_and_every_public_name_is_promised():
    found = {
        *lines("ogive", ogive),
        *lines("ogive.xarray", ogive.xarray),
        *lines("ogive.sklearn", ogive.sklearn),
        *framework_lines("jax"),
        *framework_lines("torch"),
        *command_lines(),
    }
    assert sorted(set(LISTED) - found) == [], "these were promised, and are gone or changed"
    assert sorted(found - set(LISTED)) == [], "add these to public_names.txt, or make them private"


def test_the_package_has_no_other_public_module_or_name():
    entries = {path.name.partition(".")[0] for path in pathlib.Path(ogive.__file__).parent.glob("[!_]*.py")}
    assert entries | {name for name in vars(ogive) if not name.startswith("_")} == {
        *ogive.__all__,
        "jax",
        "sklearn",
        "torch",
        "xarray",
    }


def test_the_reference_or_a_page_that_it_links_has_every_name():
    pages = {"python.md", *re.findall(r"\]\(([\w-]+\.md)", (DOCS / "python.md").read_text())}
    code = " ".join(span for page in pages for span in re.findall(r"`([^`\n]+)`", (DOCS / page).read_text()))
    names = {line.partition("(")[0].rpartition(".")[2] for line in LISTED if line.startswith("ogive.")}
    assert {name for name in names if not name.startswith("_")} - set(re.findall(r"\w+", code)) == set()


def test_the_version_is_that_of_the_package_and_of_the_cpp_library():
    assert ogive.__version__ == importlib.metadata.version("ogive")
    assert f"project(ogive VERSION {ogive.__version__} " in (DOCS.parent / "CMakeLists.txt").read_text()
