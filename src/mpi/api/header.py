"""Writes mpi.h for one ABI. Usage: header.py ABI OUTPUT"""

import itertools
import string
import sys
import textwrap
from pathlib import Path

import description


def define(constant: description.Constant) -> str:
    if constant.value == "extern":
        set_by_fortran = constant.name.startswith("MPI_F")
        return f"extern {constant.c_type}{'' if set_by_fortran else ' const '}{constant.name};"
    if constant.c_type == "int":
        value = f"({constant.value})" if constant.value.startswith("-") else constant.value
        return f"#define {constant.name} {value}"
    return f"#define {constant.name} (({constant.c_type}){constant.value})"


def constants(abi: str) -> str:
    sections = []
    for c_type, group in itertools.groupby(description.constants(abi), lambda c: c.c_type):
        if c_type.startswith("enum "):
            members = ",\n".join(f"    {constant.name} = {constant.value}" for constant in group)
            sections.append(f"typedef {c_type} {{\n{members}\n}} {c_type.split()[1]};")
        else:
            sections.append("\n".join(define(constant) for constant in group))
    return "\n\n".join(sections)


def prototypes(abi: str, prefix: str, named: bool) -> list[str]:
    return [
        f"{function.prototype(prefix, large, named)};"
        for function in description.functions(abi)
        for large in ([False, True] if function.has_twin else [False])
    ]


def wrap(lines: list[str], mark: str = "") -> str:
    return "\n".join(textwrap.fill(mark + line, 100, subsequent_indent="    ") for line in lines)


def main() -> None:
    abi, output = sys.argv[1:]
    template = string.Template((description.FOLDER / "mpi.h.in").read_text())
    text = template.substitute(
        types=(description.FOLDER / f"types_{abi}.h.in").read_text().strip(),
        constants=constants(abi),
        functions=wrap(prototypes(abi, "MPI_", named=True)),
        profiling_functions=wrap(prototypes(abi, "PMPI_", named=False), "HAWSER_ENTRY "),
    )
    # An unchanged header keeps its time, so that nothing is compiled again.
    path = Path(output)
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


if __name__ == "__main__":
    main()
