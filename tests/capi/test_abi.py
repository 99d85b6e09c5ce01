"""The C API against its committed baseline, the library's exports and the Python binding."""

import ctypes
import json
import re
import subprocess
from pathlib import Path

import pytest

from velours import InvalidArgument, _abi, _calls
from velours._library import NATIVE

CAPI = Path(__file__).parents[2] / "capi"


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def declarations(header):
    """One line for each function, struct, typedef and constant, as the compiler sees them."""
    tree = json.loads(
        output_of("clang-22", "-std=c99", "-ffreestanding", "-fsyntax-only", "-Xclang", "-ast-dump=json", header)
    )
    for node in tree["inner"]:
        name, inner = node.get("name", ""), node.get("inner", [])
        if node["kind"] == "EnumDecl":
            yield from (f"constant {one['name']}: {one['inner'][0]['value']}" for one in inner if "name" in one)
        elif not name.startswith("velours_"):
            continue
        elif node["kind"] == "FunctionDecl":
            yield f"function {name}: {node['type']['qualType']}"
        elif node["kind"] == "TypedefDecl" and not node["type"]["qualType"].startswith("struct"):
            yield f"typedef {name}: {node['type']['qualType']}"
        elif node.get("completeDefinition"):
            fields = (f"{one['name']} {one['type']['qualType']}" for one in inner if one["kind"] == "FieldDecl")
            yield f"struct {name}: {'; '.join(fields)}"


def differences(header):
    """What the baseline has and the header lacks, and the other way round."""
    now = set(declarations(header))
    baseline = {line for line in (CAPI / "abi.txt").read_text().splitlines() if not line.startswith("#")}
    return sorted(baseline - now), sorted(line for line in now - baseline if "VELOURS_API_VERSION" not in line)


def test_the_header_keeps_its_baseline():
    broken, added = differences(CAPI / "velours.h")
    assert broken == [], "released declarations may never change; add new ones beside them"
    assert added == [], "append these lines to capi/abi.txt"


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("int32_t y, x0, x1;", "int32_t y, x0, x1, x2;", "velours_run"),
        ("int32_t y, x0, x1;", "int32_t x0, x1, y;", "velours_run"),
        ("const char* param, double number", "const char* param, float number", "velours_spec_set_number"),
        ("velours_status velours_spec_new(velours_spec** spec);", "", "velours_spec_new"),
        ("VELOURS_BGR = 1", "VELOURS_BGR = 5", "VELOURS_BGR"),
    ],
)
def test_a_change_or_removal_breaks_the_baseline(tmp_path, old, new, name):
    (tmp_path / "velours.h").write_text((CAPI / "velours.h").read_text().replace(old, new))
    (broken,), _ = differences(tmp_path / "velours.h")
    assert f" {name}: " in broken


@pytest.fixture(scope="module")
def declared():
    return dict(line.split(": ", 1) for line in declarations(CAPI / "velours.h"))


def test_the_library_exports_our_api_and_nothing_else(declared):
    library = NATIVE / "libvelours.so.1"
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library).splitlines()
    c_symbols = {symbol for symbol in symbols if symbol.startswith("velours_")}
    assert c_symbols == {key.removeprefix("function ") for key in declared if key.startswith("function ")}
    public = "".join(header.read_text() for header in (CAPI.parent / "include/velours").iterdir())
    for symbol in set(symbols) - c_symbols:
        name = re.match(r"(?:(?:typeinfo|typeinfo name|vtable) for )?velours::(\w+)", symbol)
        assert name, symbol
        assert re.search(rf"VELOURS_API[^;{{]*\b{name[1]}\b", public), symbol
    assert "soname: [libvelours.so.1]" in output_of("readelf", "--dynamic", library)


def test_the_optimised_library_too_tells_handles_apart():
    with pytest.raises(InvalidArgument, match="another kind of handle"):
        _calls.view("mask_read", _calls.new("spec_new"))


SCALARS = {
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "velours_status": ctypes.c_int32,
}


def agrees(c_type, python_type):
    if "*" in c_type:
        return issubclass(python_type, ctypes._Pointer | ctypes._CFuncPtr | ctypes.c_void_p | ctypes.c_char_p)
    return python_type is (SCALARS.get(c_type) or _abi.STRUCTS[c_type.removeprefix("velours_")])


def test_the_python_binding_declares_what_the_header_does(declared):
    for name, struct in _abi.STRUCTS.items():
        fields = [field.split(" ", 1) for field in declared[f"struct velours_{name}"].split("; ")]
        for (c_name, c_type), (python_name, python_type) in zip(fields, struct._fields_, strict=True):
            assert c_name == python_name
            assert agrees(c_type, python_type), (name, c_name)
    for name, arguments in _abi.FUNCTIONS.items():
        listed = declared[f"function velours_{name}"].removeprefix("velours_status (")[:-1]
        c_types = re.sub(r"\([^()]*\)", "*", listed).split(", ")
        assert all(agrees(*pair) for pair in zip(c_types, arguments, strict=True)), name
