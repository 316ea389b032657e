"""OpenSHMEM's typed routines, as one list of types and one entry for each family.

In a family's texts TYPE stands for the C type, SIZE for its bytes, ELEMENT for its enum hw_type
and CTX for the context. A body is one call of ordinary C from the headers beside this folder.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Type:
    name: str
    spelling: str
    size: str
    same_as: str  # generic selection cannot tell a typedef from the type that it names


def typed(name: str, spelling: str = "", same_as: str = "") -> Type:
    spelling = spelling or name
    return Type(name, spelling, f"sizeof({spelling})", same_as or name)


TYPES = {
    entry.name: entry
    for entry in (
        typed("float"),
        typed("double"),
        typed("longdouble", "long double"),
        typed("char"),
        typed("schar", "signed char"),
        typed("short"),
        typed("int"),
        typed("long"),
        typed("longlong", "long long"),
        typed("uchar", "unsigned char"),
        typed("ushort", "unsigned short"),
        typed("uint", "unsigned int"),
        typed("ulong", "unsigned long"),
        typed("ulonglong", "unsigned long long"),
        typed("int8", "int8_t", "schar"),
        typed("int16", "int16_t", "short"),
        typed("int32", "int32_t", "int"),
        typed("int64", "int64_t", "long"),
        typed("uint8", "uint8_t", "uchar"),
        typed("uint16", "uint16_t", "ushort"),
        typed("uint32", "uint32_t", "uint"),
        typed("uint64", "uint64_t", "ulong"),
        typed("size", "size_t", "ulong"),
        typed("ptrdiff", "ptrdiff_t", "long"),
        typed("complexf", "hawser_complexf"),
        typed("complexd", "hawser_complexd"),
    )
}


def types(names: str) -> list[Type]:
    return [TYPES[name] for name in names.split()]


def bits(*widths: int) -> list[Type]:
    return [Type(str(width), "void", str(width // 8), "") for width in widths]


COMPLEX = types("complexf complexd")
STANDARD = [entry for entry in TYPES.values() if entry not in COMPLEX]
SIZES = bits(8, 16, 32, 64, 128)
MEM = [Type("mem", "void", "1", "")]
REAL = types("float double")
AMO_BITWISE = types("uint ulong ulonglong int32 int64 uint32 uint64")
AMO = types("int long longlong") + AMO_BITWISE + types("size ptrdiff")
AMO_OLD = types("int long longlong")
WAIT = AMO + types("short ushort")
REDUCE_BITWISE = types(
    "uchar ushort uint ulong ulonglong int8 int16 int32 int64 uint8 uint16 uint32 uint64 size"
)
INTEGER_OLD = types("short int long longlong")
ORDERED_OLD = INTEGER_OLD + REAL + types("longdouble")


@dataclass(frozen=True)
class Family:
    """shmem_TYPENAME_name for a type, or shmem_nameSUFFIX, before any _nbi, for a size."""

    name: str
    types: Sequence[Type]
    returns: str
    parameters: str
    body: str
    is_generic: bool = True
    inline: str = ""  # what shmem.h tries, on the default context, before it calls the library

    @property
    def has_context(self) -> bool:
        return "CTX" in self.body


def transfers() -> list[Family]:
    buffers = "TYPE *dest, const TYPE *source"
    strides = f"{buffers}, ptrdiff_t dst, ptrdiff_t sst"
    signal = "uint64_t *sig_addr, uint64_t signal, int sig_op"
    plain = "dest, source, bytes_of(nelems, SIZE), pe, CTX, __func__"
    families = [
        Family("p", STANDARD, "void", "TYPE *dest, TYPE value, int pe",
               "put_value(dest, &value, SIZE, pe, CTX, __func__)",
               inline="if (hawser_shmem_p(dest, &value, SIZE, pe)) return;"),
        Family("g", STANDARD, "TYPE", "const TYPE *source, int pe",
               "*(TYPE *)get_value(&(TYPE){0}, source, SIZE, pe, CTX, __func__)",
               inline="TYPE value; if (hawser_shmem_g(&value, source, SIZE, pe)) return value;"),
    ]  # fmt: skip
    for name in ("put", "get", "put_nbi", "get_nbi"):
        parameters = f"{buffers}, size_t nelems, int pe"
        is_put = int(name.startswith("put"))
        inline = f"if (hawser_shmem_word({is_put}, dest, source, nelems, SIZE, pe)) return;"
        body = f"{name}({plain})"
        families += [Family(name, STANDARD + SIZES + MEM, "void", parameters, body, inline=inline)]
    for name, is_blocking in (("put_signal", "true"), ("put_signal_nbi", "false")):
        parameters = f"{buffers}, size_t nelems, {signal}, int pe"
        body = f"put_signal({plain}, sig_addr, signal, sig_op, {is_blocking})"
        families += [Family(name, STANDARD + SIZES + MEM, "void", parameters, body)]
    for name in ("put", "get"):
        few = f"{int(name == 'put')}, dest, source, (size_t)dst, (size_t)sst, nelems, SIZE, pe"
        for prefix, counts, shape, inline in (
            ("i", "size_t nelems", "1, nelems", f"if (hawser_shmem_few({few})) return;"),
            ("ib", "size_t bsize, size_t nblocks", "bsize, nblocks", ""),
        ):
            parameters = f"{strides}, {counts}, int pe"
            body = f"{name}_strided(dest, source, dst, sst, {shape}, pe, CTX, __func__, SIZE)"
            listed = STANDARD + SIZES
            families += [Family(prefix + name, listed, "void", parameters, body, inline=inline)]
    return families


def inline_addition(name: str) -> str:
    addend = "1" if name.endswith("inc") else "value"
    add = f"__atomic_fetch_add((TYPE *)word, {addend}, __ATOMIC_ACQ_REL);"
    action = f"return {add}" if "fetch" in name else f"{{ {add} return; }}"
    return f"void *word; if (hawser_shmem_atomic(dest, SIZE, pe, &word)) {action}"


def atomics() -> list[Family]:
    word, value = "TYPE *dest", "TYPE *dest, TYPE value"
    operand = "dest, BITS(value)"
    # name, its name before 1.4, types, parameters, function, operands
    table = [
        ("fetch", "fetch", AMO + REAL, "const TYPE *source", "fetch", "source, 0"),
        ("set", "set", AMO + REAL, value, "set", operand),
        ("swap", "swap", AMO + REAL, value, "swap", operand),
        ("compare_swap", "cswap", AMO, f"{word}, TYPE cond, TYPE value", "compare_swap", operand),
        ("inc", "inc", AMO, word, "add", "dest, 1"),
        ("fetch_inc", "finc", AMO, word, "fetch_add", "dest, 1"),
        ("add", "add", AMO, value, "add", operand),
        ("fetch_add", "fadd", AMO, value, "fetch_add", operand),
    ]
    for name in ("and", "or", "xor", "fetch_and", "fetch_or", "fetch_xor"):
        table += [(name, "", AMO_BITWISE, value, name, operand)]

    families = []
    for name, old_name, listed, parameters, function, operands in table:
        compare = "BITS(cond)" if "cond" in parameters else "0"
        arguments = f"{operands}, {compare}, pe, CTX, __func__"
        body = f"AMO({function}, TYPE)({arguments})"
        returns = "void"
        if "fetch" in name or "swap" in name:
            returns, body = "TYPE", f"FROM_BITS(TYPE, {body})"
            op = function.removeprefix("fetch_").upper()
            nonblocking = f"amo_nbi({arguments}, HW_ATOMIC_{op}, SIZE, fetch)"
            nbi_parameters = f"TYPE *fetch, {parameters}, int pe"
            families += [Family(f"atomic_{name}_nbi", listed, "void", nbi_parameters, nonblocking)]
        inline = inline_addition(name) if function in ("add", "fetch_add") else ""
        parameters += ", int pe"
        families += [Family(f"atomic_{name}", listed, returns, parameters, body, inline=inline)]
        if old_name:
            old_types = [entry for entry in listed if entry in AMO_OLD + REAL]
            old_body = body.replace("CTX", "DEFAULT")
            families += [Family(old_name, old_types, returns, parameters, old_body)]
    return families


def waits() -> list[Family]:
    one = "TYPE *ivar, int cmp, TYPE cmp_value"
    families = [
        Family("wait_until", WAIT, "void", one,
               "wait_one(ivar, cmp, (uint64_t)cmp_value, ELEMENT, __func__)"),
        Family("test", WAIT, "int", one,
               "test_one(ivar, cmp, (uint64_t)cmp_value, ELEMENT, __func__)"),
        Family("wait", INTEGER_OLD, "void", "TYPE *ivar, TYPE cmp_value",
               "wait_one(ivar, SHMEM_CMP_NE, (uint64_t)cmp_value, ELEMENT, __func__)", False),
    ]  # fmt: skip
    for name, flag in (("wait_until", "WATCH_BLOCKS"), ("test", "0")):
        for goal in ("all", "any", "some"):
            returns = "size_t" if goal != "all" else "int" if name == "test" else "void"
            extra, indices = ("size_t *indices, ", ", indices") if goal == "some" else ("", "")
            for suffix, values, arguments in (
                ("", "TYPE cmp_value", f"&cmp_value, {flag}"),
                ("_vector", "const TYPE *cmp_values", f"cmp_values, {flag} | WATCH_VECTOR"),
            ):
                parameters = f"TYPE *ivars, size_t nelems, {extra}const int *status, int cmp, "
                body = (
                    f"watch_{goal}(ivars, nelems, status, cmp, {arguments}, ELEMENT, __func__"
                    f"{indices})"
                )
                families += [
                    Family(f"{name}_{goal}{suffix}", WAIT, returns, parameters + values, body)
                ]
    return families


def collectives() -> list[Family]:
    buffers = "TYPE *dest, const TYPE *source"
    team = "__func__, core_team(team, __func__), dest, source"
    in_set = "__func__, active_set(PE_start, logPE_stride, PE_size, pSync, __func__), dest, source"
    triplet = "int PE_start, int logPE_stride, int PE_size"
    size = "bytes_of(nelems, SIZE)"
    families = []
    for name, parameters, arguments in (
        ("broadcast", "size_t nelems, int PE_root", f"{size}, PE_root, ON_TEAM"),
        ("collect", "size_t nelems", size),
        ("fcollect", "size_t nelems", size),
        ("alltoall", "size_t nelems", size),
        ("alltoalls", "ptrdiff_t dst, ptrdiff_t sst, size_t nelems", "dst, sst, nelems, SIZE"),
    ):
        families += [
            Family(name, STANDARD + MEM, "int", f"shmem_team_t team, {buffers}, {parameters}",
                   f"{name}({team}, {arguments.replace('ON_TEAM', 'true')})"),
            Family(name, bits(32, 64), "void", f"{buffers}, {parameters}, {triplet}, long *pSync",
                   f"{name}({in_set}, {arguments.replace('ON_TEAM', 'false')})"),
        ]  # fmt: skip
    for name, op, listed, old_types in (
        ("and", "BIT_AND", REDUCE_BITWISE, INTEGER_OLD),
        ("or", "BIT_OR", REDUCE_BITWISE, INTEGER_OLD),
        ("xor", "BIT_XOR", REDUCE_BITWISE, INTEGER_OLD),
        ("max", "MAX", STANDARD, ORDERED_OLD),
        ("min", "MIN", STANDARD, ORDERED_OLD),
        ("sum", "SUM", STANDARD + COMPLEX, ORDERED_OLD + COMPLEX),
        ("prod", "PRODUCT", STANDARD + COMPLEX, ORDERED_OLD + COMPLEX),
    ):
        families += [
            Family(f"{name}_reduce", listed, "int", f"shmem_team_t team, {buffers}, size_t nreduce",
                   f"reduce({team}, nreduce, HW_OP_{op}, ELEMENT)"),
            Family(f"{name}_to_all", old_types, "void",
                   f"{buffers}, int nreduce, {triplet}, TYPE *pWrk, long *pSync",
                   f"reduce({in_set}, (size_t)nreduce, HW_OP_{op}, ELEMENT)", False),
        ]  # fmt: skip
    for name, is_exclusive in (("sum_inscan", "false"), ("sum_exscan", "true")):
        parameters = f"shmem_team_t team, {buffers}, size_t nelems"
        body = f"scan({team}, nelems, {is_exclusive}, ELEMENT)"
        families += [Family(name, STANDARD + COMPLEX, "int", parameters, body)]
    return families


# By the header that their bodies need.
FAMILIES = {
    "transfer": transfers(),
    "atomic": atomics(),
    "watch": waits(),
    "collective": collectives(),
}
