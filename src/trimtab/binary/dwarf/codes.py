"""Numbers from the DWARF 5 standard, chapter 7, and from the GNU extensions that came before it."""

TAG_SUBPROGRAM, TAG_VARIABLE, TAG_COMPILE_UNIT, TAG_PARTIAL_UNIT, TAG_SKELETON_UNIT = (
    0x2E,
    0x34,
    0x11,
    0x3C,
    0x4A,
)
UT_TYPE, UT_SKELETON, UT_SPLIT_COMPILE, UT_SPLIT_TYPE = 2, 4, 5, 6

AT_SIBLING, AT_LOCATION, AT_NAME, AT_STMT_LIST, AT_LOW_PC, AT_HIGH_PC = 0x01, 0x02, 0x03, 0x10, 0x11, 0x12
AT_COMP_DIR, AT_ABSTRACT_ORIGIN, AT_DECL_FILE, AT_SPECIFICATION, AT_RANGES = 0x1B, 0x31, 0x3A, 0x47, 0x55
AT_STR_OFFSETS_BASE, AT_ADDR_BASE, AT_RNGLISTS_BASE, AT_DWO_NAME, AT_LOCLISTS_BASE = (
    0x72,
    0x73,
    0x74,
    0x76,
    0x8C,
)
AT_MACROS, AT_GNU_MACROS = 0x79, 0x2119
AT_GNU_DWO_NAME, AT_GNU_DWO_ID, AT_GNU_ADDR_BASE = 0x2130, 0x2131, 0x2133

FORM_ADDR, FORM_STRING, FORM_SDATA, FORM_STRP, FORM_REF_ADDR, FORM_INDIRECT = (
    0x01,
    0x08,
    0x0D,
    0x0E,
    0x10,
    0x16,
)
FORM_SEC_OFFSET, FORM_LINE_STRP, FORM_IMPLICIT_CONST, FORM_RNGLISTX = 0x17, 0x1F, 0x21, 0x23

STRING_INDEX_FORMS = frozenset({0x1A, 0x25, 0x26, 0x27, 0x28, 0x1F02})
ADDRESS_INDEX_FORMS = frozenset({0x1B, 0x29, 0x2A, 0x2B, 0x2C, 0x1F01})
SHARED_STRING_FORMS = frozenset({0x1D, 0x1F21})
SHARED_REFERENCE_FORMS = frozenset({0x1C, 0x24, 0x1F20})
OFFSET_FORMS = frozenset({FORM_STRP, FORM_SEC_OFFSET, FORM_LINE_STRP, 0x1D, 0x1F20, 0x1F21})
ULEB_FORMS = frozenset({0x0F, 0x15, 0x1A, 0x1B, 0x22, FORM_RNGLISTX, 0x1F01, 0x1F02})
BLOCK_FORMS = {0x0A: 1, 0x03: 2, 0x04: 4, 0x09: 0, 0x18: 0}  # the width of the length; 0 for a ULEB128
FIXED_FORMS = {
    form: size
    for size, forms in {
        0: (0x19,),
        1: (0x0B, 0x0C, 0x11, 0x25, 0x29),
        2: (0x05, 0x12, 0x26, 0x2A),
        3: (0x27, 0x2B),
        4: (0x06, 0x13, 0x1C, 0x28, 0x2C),
        8: (0x07, 0x14, 0x20, 0x24),
        16: (0x1E,),
    }.items()
    for form in forms
}

OP_ADDR = 0x03
