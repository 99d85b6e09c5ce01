"""Copies the libraries that Velours needs into one folder, so that they work on any Linux and in any host."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import elf
from conda_packages import environment_of

GLIBC = re.compile(r"(ld-linux-x86-64|lib(c|m|mvec|dl|rt|pthread|resolv|util))\.so\.\d")
GCC_RUNTIME = ("libstdc++.so.6", "libgcc_s.so.1")
# A process must not hold two of these, so they keep their names and a host's copy stands in for ours.
ONE_PER_PROCESS = (*GCC_RUNTIME, "libomp.so", "libc10.so", "libtorch_cpu.so")
# src/base/shared_library.hpp knows these two.
FILE_PREFIX, SYMBOL_PREFIX = "velours-", "bundled_"
# What the standard library's headers put in any C++ library, and what the linker does.
COMMON_SYMBOL = re.compile(r"_Z(T[A-Z]|GV)?Z?N?K?(S[abdiost]|9__gnu_cxx)|_(init|fini|end|edata|_bss_start)$")
ADDITIONS = FILE_PREFIX + "runtime-additions.so"
# The newest symbol versions that a host must have: glibc 2.34, and the runtime of GCC 12, as in Ubuntu 22.04.
BASELINE = {"GLIBC": (2, 34), "GLIBCXX": (3, 4, 30), "CXXABI": (1, 3, 13), "GCC": (12, 0, 0)}
PLATFORM = "manylinux_2_35_x86_64"
# Where an environment's paths lead instead. Nobody can plant a file under any other, such as a plug-in for OpenSSL.
SYSTEM_PATHS = {
    b"/ssl/cacert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/cert.pem": b"/etc/ssl/certs/ca-certificates.crt",
    b"/ssl/certs": b"/etc/ssl/certs",
}
NOWHERE = b"/dev/null"


def is_too_new(version: str) -> bool:
    match = re.fullmatch(r"([A-Z]+)_([\d.]+)", version)
    return bool(match and match[1] in BASELINE and tuple(map(int, match[2].split("."))) > BASELINE[match[1]])


def relocated(content: bytes, environment: Path) -> bytes:
    """Rewrites the paths that conda has put in a library. Each is followed by the zeros of a long placeholder."""
    prefix = bytes(environment)

    def rewrite(match: re.Match[bytes]) -> bytes:
        path = SYSTEM_PATHS.get(match[1]) or NOWHERE + match[1].replace(prefix, NOWHERE)
        if len(path) >= len(match[0]):
            raise SystemExit(f"There is no room for {path!r} in a library of {environment}")
        return path.ljust(len(match[0]), b"\0")

    return re.sub(re.escape(prefix) + rb"([^\0]*)\0+", rewrite, content)


def with_own_versions(content: bytes) -> bytes:
    """Renames the versions that only our additions define, so that no tool takes them for a need of libstdc++."""

    def rename(match: re.Match[bytes]) -> bytes:
        return b"VELOURS"[: len(match[1])] + match[2] if is_too_new(match[0].decode()) else match[0]

    return re.sub(rb"(?<=\0)(GLIBCXX|CXXABI)(_\d+(?:\.\d+)+)(?=\0)", rename, content)


class Bundle:
    def __init__(self, folder: Path, environments: Sequence[Path], provided: Collection[str] = ()) -> None:
        """A library is taken from the first environment that has it. Those that are `provided` are left to the host."""
        self.sources: set[Path] = set()
        self._folder, self._environments, self._provided = folder, environments, provided
        self._own_files: list[Path] = []
        folder.mkdir(parents=True)

    def add_library(self, name: str) -> str:
        """Copies it with all that it needs, and gives its name in the bundle."""
        if GLIBC.fullmatch(name) or name in self._provided:
            return name
        found = [file.resolve() for folder in self._environments if (file := folder / "lib" / name).exists()]
        if not found:
            raise SystemExit(f"No environment has {name}")
        source = found[0]
        soname = elf.soname(source)
        copy = self._folder / (soname if soname in ONE_PER_PROCESS else FILE_PREFIX + soname)
        if not copy.exists():
            self.sources.add(source)
            copy.write_bytes(relocated(source.read_bytes(), environment_of(source)))
            shutil.copymode(source, copy)
            self._link(copy, "--set-soname", copy.name)
        return copy.name

    def adopt(self, file: Path, neighbours: Sequence[Path] = ()) -> None:
        """Points one of Velours' own files at the bundle, and at the folders of the `neighbours` that it links."""
        self._own_files.append(file)
        self._link(file, neighbours=neighbours)

    def finish(self) -> None:
        """Call it once all libraries and files are in."""
        files = [*self._own_files, *(file for file in self._folder.iterdir() if file.name not in GCC_RUNTIME)]
        imports = {file: elf.imports(file) for file in files}
        self._hide_symbols(files, {symbol for symbols in imports.values() for symbol in symbols})

        demanding = [file for file in files if any(is_too_new(version) for _, version in imports[file])]
        self._build_additions({symbol for file in demanding for symbol in imports[file]})
        for file in demanding:
            elf.patchelf(file, "--replace-needed", "libstdc++.so.6", ADDITIONS)
        for file in [*demanding, self._folder / ADDITIONS]:
            file.write_bytes(with_own_versions(file.read_bytes()))

    def _hide_symbols(self, files: Iterable[Path], imports: set[tuple[str, str]]) -> None:
        """A host's symbols come first, so its own libcurl or libtiff would otherwise answer some calls to ours."""
        of_system = {name for name, version in imports if version.partition("_")[0] in BASELINE}
        private = {name for file in self._folder.glob(f"{FILE_PREFIX}*") for name in elf.exports(file)} - of_system
        new_names = {name: SYMBOL_PREFIX + name for name in sorted(private) if not COMMON_SYMBOL.match(name)}
        for file in files:
            elf.rename_symbols(file, new_names)

    def _link(self, file: Path, *changes: str, neighbours: Sequence[Path] = ()) -> None:
        own_names = {neighbour.name for neighbour in neighbours}
        for name in elf.needed(file):
            if name not in own_names and (bundled := self.add_library(name)) != name:
                changes += ("--replace-needed", name, bundled)
        folders = [*(neighbour.parent for neighbour in neighbours), self._folder]
        search_path = ":".join(f"$ORIGIN/{os.path.relpath(folder, file.parent)}" for folder in folders)
        elf.patchelf(file, *changes, "--set-rpath", search_path)

    def _build_additions(self, symbols: set[tuple[str, str]]) -> None:
        """It declares every version that is asked of the runtime. The older symbols are found in the real one."""
        versions: dict[str, str] = {}
        for name, version in sorted(symbols):
            if version.startswith(("GLIBCXX_", "CXXABI_")):
                versions[version] = versions.get(version, "") + (f"{name}; " if is_too_new(version) else "")
            elif is_too_new(version):
                raise SystemExit(f"{name} is from {version}, which is newer than the baseline")
        script = "".join(f"{version} {{ {names and 'global: ' + names}}};\n" for version, names in versions.items())

        library = self._folder / ADDITIONS
        source = Path(__file__).with_name("runtime_additions.cpp")
        linking = f"-Wl,-soname,{ADDITIONS},--version-script=/dev/stdin,--no-undefined-version,--no-as-needed"
        command = [os.environ["CXX"], "-std=c++20", "-O2", "-shared", "-fPIC", linking, str(source), "-o", str(library)]
        subprocess.run(command, input=script + "VELOURS { local: *; };\n", text=True, check=True)
        self._link(library)
        if late := sorted(name for name, version in elf.imports(library) if is_too_new(version)):
            raise SystemExit(f"{source} itself needs a newer runtime, for {', '.join(late)}")
