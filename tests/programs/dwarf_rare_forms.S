/* What DWARF allows but GCC and Clang do not write, for x86-64. */
#define STANDARD_LINE_HEADER 1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1
#define SET_ADDRESS(label) .byte 0, 9, 2; .quad label
#define ROW(file, lines) .byte 4, file, 3, lines, 1, 2, 1 /* for one byte of code */
#define END_SEQUENCE .byte 0, 1, 1

	.text
	.global main
main:	ret
.Lby_index: ret
.Lby_offset: ret
.Lby_line_string: ret
.Lby_any_form: ret

	.section .debug_abbrev
.Labbreviations:
	/* A unit with stmt_list, low_pc, high_pc and str_offsets_base, and functions named by: */
	.byte 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0x72, 0x17, 0, 0
	.byte 2, 0x2e, 0, 0x03, 0x25, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* strx1 */
	.byte 3, 0x2e, 0, 0x03, 0x0e, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* strp */
	.byte 0
.Lline_string_abbreviations:
	.byte 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0x72, 0x17, 0, 0
	.byte 2, 0x2e, 0, 0x03, 0x1f, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* line_strp */
	.byte 0
.Lindirect_abbreviations:
	.byte 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0x72, 0x17, 0, 0
	.byte 2, 0x2e, 0, 0x03, 0x16, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* indirect */
	.byte 0

.macro unit abbreviations, lines, code, size
	.long 1f - . - 4
	.short 5
	.byte 1, 8
	.long \abbreviations
	.byte 1
	.long \lines
	.quad \code
	.byte \size
	.long .Loffsets
.endm
#define FUNCTION(code, name, label) .byte code; name; .quad label; .byte 1

	.section .debug_info
#ifdef VENDORS_UNIT
	.long 4
	.short 5
	.byte 0x80, 0
#endif
	unit .Labbreviations, .Llines_5, .Lby_index, 2
	FUNCTION(2, .byte 0, .Lby_index)
	FUNCTION(3, .long .Loffset_name, .Lby_offset)
	.byte 0
1:	unit .Lline_string_abbreviations, .Llines_4, .Lby_line_string, 1
	FUNCTION(2, .long .Lline_string_name, .Lby_line_string)
	.byte 0
1:	unit .Lindirect_abbreviations, .Llines_4, .Lby_any_form, 1
	FUNCTION(2, .short 0x0225 /* strx1, 2 */, .Lby_any_form)
	.byte 0
1:

	.section .debug_str
.Lindex_name: .asciz "by_index"
.Loffset_name: .asciz "by_offset"
.Lany_name: .asciz "by_any_form"
.Lpointed: .asciz "pointed.c"
.Lindexed: .asciz "indexed.c"

	.section .debug_line_str
.Lline_string_name: .asciz "by_line_string"

	.section .debug_str_offsets
	.long 16
	.short 5, 0
.Loffsets: .long .Lindex_name, .Lindexed, .Lany_name

	.section .debug_line
.Llines_5:
	.long 1f - . - 4
	.short 5
	.byte 8, 0
	.long 2f - . - 4
	.byte STANDARD_LINE_HEADER
	.byte 0, 0 /* no directories */
	.byte 1, 1, 0x16, 2 /* two files, whose paths each state their form */
	.byte 0x0e
	.long .Lpointed
	.byte 0x25, 1
2:	SET_ADDRESS(.Lby_index)
	ROW(0, 10)
	ROW(1, 1)
	END_SEQUENCE
1:
.Llines_4:
	.long 1f - . - 4
	.short 4
	.long 2f - . - 4
	.byte STANDARD_LINE_HEADER
	.byte 0, 0 /* no directories, and no files until one is defined */
2:	.byte 0, 14, 3
	.asciz "defined.c"
	.byte 0, 0, 0
	SET_ADDRESS(.Lby_line_string)
	ROW(1, 20)
	END_SEQUENCE
1:
	.section .note.GNU-stack
