"""The version of a Python step that states none."""

import ast
import contextlib
import inspect
import textwrap
import zlib
from types import CodeType
from typing import Any


def _compiled(code: CodeType) -> object:
    constants = [_compiled(one) if isinstance(one, CodeType) else one for one in code.co_consts]
    return (
        code.co_code,
        code.co_names,
        [sorted(map(repr, one)) if isinstance(one, frozenset) else one for one in constants],
    )


def code_version(body: Any) -> int:
    """A number that changes with the code and the plain values that it encloses, but not with comments or layout."""
    members = list(vars(body).values()) if inspect.isclass(body) else [body]
    functions = [member for member in members if inspect.isfunction(member)]
    try:
        code: object = ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(body))))
    except (OSError, TypeError, SyntaxError):  # typed at a prompt
        code = [_compiled(function.__code__) for function in functions]
    values = [member for name, member in vars(body).items() if not name.startswith("__")]
    for function in functions:
        values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                values.append(cell.cell_contents)
    return zlib.crc32(repr([code, [one for one in values if isinstance(one, int | float | str)]]).encode()) >> 1
