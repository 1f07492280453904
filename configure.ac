AC_INIT([cairn], [0.2.0])
AC_CONFIG_SRCDIR([support/error.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AC_PROG_CC
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __GNUC__ < 16 && __clang_major__ < 22
#error
#endif
]])], [], [AC_MSG_ERROR([cairn needs GCC 16 or Clang 22: name one with CC= (Debian 12 has the package clang-22)])])
AC_PROG_INSTALL
AC_CHECK_TOOL([AR], [ar], [ar])
CPPFLAGS="$CPPFLAGS -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64"

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

dnl CAIRN_MISSING(what, Debian package)
AC_DEFUN([CAIRN_MISSING], [AC_MSG_ERROR([$1 is missing: install the package $2])])
dnl CAIRN_HEADER(header, Debian package)
AC_DEFUN([CAIRN_HEADER], [AC_CHECK_HEADER([$1], [], [CAIRN_MISSING([$1], [$2])])])
dnl CAIRN_LIBRARY(library, function, header, Debian package)
AC_DEFUN([CAIRN_LIBRARY], [
  CAIRN_HEADER([$3], [$4])
  AC_SEARCH_LIBS([$2], [$1], [], [CAIRN_MISSING([lib$1], [$4])])])

CAIRN_LIBRARY([z], [inflate], [zlib.h], [zlib1g-dev])
CAIRN_LIBRARY([zstd], [ZSTD_decompressStream], [zstd.h], [libzstd-dev])
CAIRN_LIBRARY([lzma], [lzma_stream_decoder], [lzma.h], [liblzma-dev])
CAIRN_LIBRARY([lz4], [LZ4F_decompress], [lz4frame.h], [liblz4-dev])
CAIRN_LIBRARY([readline], [rl_callback_handler_install], [readline/history.h], [libreadline-dev])
CAIRN_LIBRARY([elf], [elf_memory], [gelf.h], [libelf-dev])
dnl Relocating the shared capstone takes a fifth of a cached backtrace. The archive found may be
dnl another version's than the header, so it is run.
AC_ARG_ENABLE([static-capstone],
  [AS_HELP_STRING([--disable-static-capstone], [link the shared capstone, which starts slower])])
AS_IF([test "$enable_static_capstone" != no], [
  shared_libs=$LIBS
  LIBS="-l:libcapstone.a $LIBS"
  dnl Defining their entry points keeps out the processors that cairn never asks for, whose
  dnl tables would have to be relocated at every start.
  for unused in Mips PPC Sparc SystemZ XCore M68K TMS320C64x M680X EVM; do
    LIBS="-Wl,--defsym=${unused}_global_init=0,--defsym=${unused}_option=0 $LIBS"
  done
  AC_RUN_IFELSE([AC_LANG_PROGRAM([#include <capstone/capstone.h>],
      [return cs_version(0, 0) != CS_MAKE_VERSION(CS_API_MAJOR, CS_API_MINOR);])],
    [], [LIBS=$shared_libs], [LIBS=$shared_libs])])
CAIRN_LIBRARY([capstone], [cs_disasm_iter], [capstone/capstone.h], [libcapstone-dev])
dnl Releases of libdwarf disagree on where its headers go; the newer ones tell pkg-config.
AC_ARG_VAR([PKG_CONFIG_PATH], [where pkg-config looks for libdwarf.pc])
AC_CHECK_TOOL([PKG_CONFIG], [pkg-config], [false])
CPPFLAGS="$CPPFLAGS $($PKG_CONFIG --cflags libdwarf 2>/dev/null)"
LDFLAGS="$LDFLAGS $($PKG_CONFIG --libs-only-L libdwarf 2>/dev/null)"
AC_CHECK_HEADERS([libdwarf.h], [],
  [AC_CHECK_HEADER([libdwarf/dwarf.h], [], [CAIRN_MISSING([libdwarf.h], [libdwarf-dev])])])
AC_SEARCH_LIBS([dwarf_offdie_b], [dwarf], [], [CAIRN_MISSING([libdwarf], [libdwarf-dev])])
CAIRN_LIBRARY([jansson], [json_dumpf], [jansson.h], [libjansson-dev])
CAIRN_LIBRARY([expat], [XML_ParserCreate], [expat.h], [libexpat1-dev])
CAIRN_LIBRARY([iberty], [rust_demangle], [libiberty/demangle.h], [libiberty-dev])
CAIRN_HEADER([uthash.h], [uthash-dev])
AC_SEARCH_LIBS([pow], [m])
AC_SEARCH_LIBS([dlopen], [dl])
AC_CHECK_HEADER([isa-l/igzip_lib.h], [AC_CHECK_LIB([isal], [isal_inflate])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
