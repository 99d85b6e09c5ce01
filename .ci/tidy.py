"""Runs clang-tidy on each FILE that has not passed as it is now: tidy.py BUILD FILE...

A pass leaves an empty file in the user's cache, named by a hash of all that the result depends on. The headers are
found anew each time, so a new one that hides another counts too. A file without a compile command is always checked.
"""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "velours-clang-tidy"
CORES = len(os.sched_getaffinity(0))
COMMON_HEADERS = Path(__file__).with_name("common_headers.hpp")


def digest(content: bytes) -> str:
    """The checkout's own path is left out, so that a clone elsewhere finds the same passes."""
    return hashlib.sha256(content.replace(bytes(ROOT), b"<root>")).hexdigest()


def digest_of_file(file: str) -> str:
    return digest(Path(file).read_bytes())


@cache
def configurations_above(folder: Path) -> frozenset[str]:
    return frozenset(str(file) for one in (folder, *folder.parents) if (file := one / ".clang-tidy").exists())


def find_inputs(commands: list[dict[str, str]]) -> dict[str, set[str]]:
    """The files that clang-tidy reads for each source. It is empty if any source cannot be preprocessed."""
    # clang-tidy defines this macro, and headers may test it.
    as_tidy = [entry | {"command": entry["command"] + " -D__clang_analyzer__"} for entry in commands]
    with NamedTemporaryFile("w") as database:
        json.dump(as_tidy, database)
        database.flush()
        words = ["clang-scan-deps", "-compilation-database", database.name, "-format=experimental-full"]
        scan = subprocess.run(words, stdout=subprocess.PIPE, check=False)
    inputs: dict[str, set[str]] = defaultdict(set)
    for unit in json.loads(scan.stdout)["translation-units"] if scan.returncode == 0 else []:
        for command in unit["commands"]:
            inputs[command["input-file"]].update(command["file-deps"])
    for files in inputs.values():
        for folder in {file.rpartition("/")[0] for file in files}:
            files.update(configurations_above(Path(folder)))
    return inputs


def precompile(commands: list[dict[str, str]], folder: str, pool: ThreadPoolExecutor) -> dict[str, list[str]]:
    """Parsing the common headers is a third of the work. Gives the arguments that spare each source that."""
    alike: dict[tuple[str, ...], list[dict[str, str]]] = defaultdict(list)
    for entry in commands:
        words = shlex.split(entry["command"])
        alike[tuple(word for word in words if word.startswith(("-O", "-f", "-std", "-DFMT", "-D_GLIBCXX")))].append(
            entry
        )

    def for_group(number: int, entries: list[dict[str, str]]) -> dict[str, list[str]]:
        words, output = shlex.split(entries[0]["command"]), f"{folder}/{number}.pch"
        flags = [*words[1 : words.index("-o")], "-fpch-instantiate-templates", "-x", "c++-header"]
        subprocess.run(["clang++-22", *flags, COMMON_HEADERS, "-o", output], check=True)
        return {entry["file"]: ["--extra-arg=-include-pch", f"--extra-arg={output}"] for entry in entries}

    worth_it = [entries for entries in alike.values() if len(entries) > 5]
    groups = pool.map(for_group, range(len(worth_it)), worth_it)
    return {source: arguments for group in groups for source, arguments in group.items()}


def main(build: str, *names: str) -> int:
    sources = [str(Path(name).resolve()) for name in names]
    commands = json.loads(Path(build, "compile_commands.json").read_text())
    commands = [entry for entry in commands if entry["file"] in sources]
    inputs = find_inputs(commands)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True).partition("Host CPU")[0]
    tools = [
        version,
        digest_of_file(str(shutil.which("clang-tidy"))),
        digest_of_file(__file__),
        COMMON_HEADERS.read_text(),
    ]

    def pass_of(source: str, read: Callable[[str], str]) -> Path:
        flags = [entry for entry in commands if entry["file"] == source]
        contents = [(file, read(file)) for file in sorted(inputs[source])]
        return PASSES / digest(json.dumps([tools, flags, contents], ensure_ascii=False).encode())

    read_once = cache(digest_of_file)
    passes = {source: pass_of(source, read_once) for source in inputs}

    def check(source: str, arguments: list[str]) -> bool:
        if subprocess.run(["clang-tidy", "-p", build, "--quiet", *arguments, source], check=False).returncode != 0:
            return False
        # A file that was edited meanwhile may have passed in another state.
        if source in passes and passes[source] == pass_of(source, digest_of_file):
            passes[source].touch()
        return True

    due = [source for source in sources if source not in passes or not passes[source].exists()]
    due.sort(key=lambda source: -len(inputs.get(source, ())))  # so that no slow one runs alone at the end
    print(f"clang-tidy: checking {len(due)} of {len(sources)} files; the others have passed as they are", flush=True)
    PASSES.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(CORES) as pool, TemporaryDirectory() as folder:
        arguments = precompile([entry for entry in commands if entry["file"] in due], folder, pool)
        results = list(pool.map(check, due, [arguments.get(source, []) for source in due]))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
