"""Writes what is mechanical: the two headers, the typed entry points and the profiling names.

Usage: generate.py INCLUDE_FOLDER SOURCE_FOLDER
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import observers
from families import FAMILIES, Family, Type

NOTICE = "/* Generated from src/shmem/api. */\n"
PROTOTYPE = re.compile(r"^(\w[\w ]* \*?)(\w+)(\([^;{]*\));$", re.MULTILINE)
# In C++ this name is the deprecated C function, whose type is long.
NOT_OVERLOADED = {"shmem_long_wait_until"}


@dataclass(frozen=True)
class Routine:
    family: Family
    type: Type
    takes_context: bool

    def fill(self, text: str) -> str:
        words = {
            "TYPE": self.type.spelling,
            "SIZE": self.type.size,
            "ELEMENT": f"HW_TYPE_OF({self.type.spelling})",
            "CTX": "ctx" if self.takes_context else "SHMEM_CTX_DEFAULT",
            "DEFAULT": "SHMEM_CTX_DEFAULT",
        }
        return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), text)

    @property
    def name(self) -> str:
        prefix = "shmem_ctx_" if self.takes_context else "shmem_"
        if self.type.same_as:
            return f"{prefix}{self.type.name}_{self.family.name}"
        verb, separator, rest = self.family.name.partition("_")
        return f"{prefix}{verb}{self.type.name}{separator}{rest}"

    @property
    def parameters(self) -> str:
        return "shmem_ctx_t ctx, " * self.takes_context + self.fill(self.family.parameters)

    def signature(self, name: str) -> str:
        return f"{self.fill(self.family.returns)} {name}({self.parameters})"

    def call(self, name: str) -> str:
        arguments = ", ".join(re.findall(r"(\w+)(?:,|$)", self.parameters))
        return f"{name}({arguments})"

    def definition(self, name: str, call: str, before: str = "") -> str:
        keyword = "" if self.family.returns == "void" else "return "
        return f"{self.signature(name)} {{ {before}{keyword}{call}; }}\n"


def routines(families: list[Family]) -> Iterator[Routine]:
    for family in families:
        for takes_context in (False, True)[: 1 + family.has_context]:
            yield from (Routine(family, entry, takes_context) for entry in family.types)


def choices(family: Family) -> list[Routine]:
    """The routines behind a generic name: one for each distinct C type."""
    distinct: dict[tuple[str, bool], Routine] = {}
    for routine in routines([family]):
        if family.is_generic and routine.type.same_as:
            distinct.setdefault((routine.type.same_as, routine.takes_context), routine)
    return list(distinct.values())


def selection(argument: str, among: list[Routine], fallback: str = "") -> str:
    first = next(part for part in among[0].family.parameters.split(", ") if "TYPE" in part)
    # An argument that is only read may be const, and flags are often volatile.
    qualifiers = ["", "volatile "] + ["const "] * first.startswith("const")
    cases = [
        f"{qualifier}{routine.type.spelling} *: {routine.name}"
        for routine in among
        for qualifier in qualifiers
    ]
    return ", \\\n    ".join([f"_Generic(({argument})", *cases, *filter(None, [fallback])]) + ")"


def generic_macro(family: Family) -> str:
    plain = [routine for routine in choices(family) if not routine.takes_context]
    on_context = [routine for routine in choices(family) if routine.takes_context]
    second = "HAWSER_FIRST(__VA_ARGS__, 0)"
    if not plain:
        return ""
    if on_context:
        inner = selection(second, on_context, "default: hawser_no_routine_for_this_type")
        chosen = selection("first", plain, f"shmem_ctx_t: {inner}")
    else:
        chosen = selection(second if "shmem_team_t" in family.parameters else "first", plain)
    return f"#define shmem_{family.name}(first, ...) {chosen}(first, __VA_ARGS__)\n"


def overload(routine: Routine) -> str:
    name = f"shmem_{routine.family.name}"
    return "inline " + routine.definition(name, routine.call(routine.name))


def inlined() -> list[Routine]:
    candidates = routines(FAMILIES["transfer"] + FAMILIES["atomic"])
    return [each for each in candidates if each.family.inline and not each.takes_context]


def inline_form(routine: Routine) -> str:
    """It reaches the library's routine of the same name under an alias."""
    alias = f"hawser_call_{routine.name}"
    attempt = routine.fill(routine.family.inline) + " "
    return (
        f'{routine.signature(alias)} __asm__("{routine.name}") HAWSER_NOPLT;\n'
        f"HAWSER_INLINE {routine.definition(routine.name, routine.call(alias), attempt)}"
    )


def write_headers(folder: Path) -> list[tuple[str, str, str]]:
    """Returns the result, the name and the parameters of every routine."""
    families = [family for group in FAMILIES.values() for family in group]
    prototypes = "".join(f"{each.signature(each.name)};\n" for each in routines(families))
    header = Path(__file__).with_name("shmem.h.in").read_text().replace("@TYPED@\n", prototypes)
    start, marker, end = header.partition("/* Inline forms")
    declared = PROTOTYPE.findall(start)
    header = PROTOTYPE.sub(r"\1\2\3 HAWSER_NOPLT;", start) + marker + end
    header = header.replace("@INLINE@\n", "".join(map(inline_form, inlined())))
    generic = [each for family in families for each in choices(family)]
    overloads = (overload(each) for each in generic if each.name not in NOT_OVERLOADED)
    header = header.replace("@MACROS@\n", "".join(map(generic_macro, families)))
    header = header.replace("@OVERLOADS@\n", "".join(overloads))
    (folder / "shmem.h").write_text(NOTICE + header)

    twins = "".join(f"{returns}p{name}{parameters};\n" for returns, name, parameters in declared)
    template = Path(__file__).with_name("pshmem.h.in").read_text()
    (folder / "pshmem.h").write_text(NOTICE + template.replace("@TWINS@\n", twins))
    return declared


def main() -> None:
    include, source = map(Path, sys.argv[1:])
    declared = write_headers(include)
    names = [name for _, name, _ in declared]
    sizes = {each.name: each.type.size for group in FAMILIES.values() for each in routines(group)}
    (source / "observed.inc").write_text(NOTICE + observers.entries(declared, sizes))
    (source / "twins.ld").write_text("".join(f"p{name} = {name};\n" for name in names))
    with_inline_forms = ["shmem_fence", "shmem_quiet", *(each.name for each in inlined())]
    listed = "".join(f'"p{name}",\n' for name in with_inline_forms)
    (source / "typed_inlined.c").write_text(
        f"{NOTICE}const char *const inlined_twins[] = {{\n{listed}0}};\n"
    )
    for group, families in FAMILIES.items():
        bodies = (
            each.definition(each.name, each.fill(each.family.body)) for each in routines(families)
        )
        (source / f"typed_{group}.c").write_text(
            f'{NOTICE}#include "shmem/{group}.h"\n\n' + "".join(bodies)
        )


if __name__ == "__main__":
    main()
