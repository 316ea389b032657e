/* GASNet's data types as the core's, and the names of types, operations and token fields. */
#include "gasnet/face.h"

enum hw_type type_of(gex_DT_t type, const char *call) {
    static const enum hw_type types[] = {HW_INT32,  HW_UINT32, HW_INT64,
                                         HW_UINT64, HW_FLOAT,  HW_DOUBLE};
    if (HW_UNLIKELY(!type || type > GEX_DT_DBL || (type & (type - 1))))
        misuse(call, "%#x is not one of the built-in GEX_DT_ types", type);
    return types[__builtin_ctz(type)];
}

/* The names are in the order of the bits. */
static size_t name_bits(char *text, uint32_t mask, const char *prefix, const char *const *names,
                        size_t count) {
    char whole[HW_KIB] = "none";
    int length = 0;
    for (size_t bit = 0; bit < count; bit++)
        if (mask & 1U << bit)
            length += sprintf(whole + length, "%s%s%s", length ? "|" : "", prefix, names[bit]);
    if (mask >> count)
        sprintf(whole + length, "%s%#x", length ? "|" : "", mask >> count << count);
    size_t size = strlen(whole) + 1;
    if (text)
        memcpy(text, whole, size);
    return size;
}

size_t gasnett_format_dt(char *text, gex_DT_t types) {
    static const char *const names[] = {"I32", "U32", "I64", "U64", "FLT", "DBL", "USER"};
    return name_bits(text, types, "GEX_DT_", names, HW_COUNT_OF(names));
}

size_t gasnett_format_op(char *text, gex_OP_t ops) {
    static const char *const names[] = {"AND",  "OR",   "XOR",  "ADD",   "SUB",  "MULT",   "MIN",
                                        "MAX",  "INC",  "DEC",  "SET",   "CAS",  "FAND",   "FOR",
                                        "FXOR", "FADD", "FSUB", "FMULT", "FMIN", "FMAX",   "FINC",
                                        "FDEC", "SWAP", "FCAS", "GET",   "USER", "USER_NC"};
    return name_bits(text, ops, "GEX_OP_", names, HW_COUNT_OF(names));
}

size_t gasnett_format_ti(char *text, gex_TI_t mask) {
    static const char *const names[] = {"SRCRANK", "EP", "ENTRY", "IS_REQ", "IS_LONG"};
    return name_bits(text, mask, "GEX_TI_", names, HW_COUNT_OF(names));
}
