# The fuzz targets. They run under mutate.c, or under libFuzzer given FUZZ_ENGINE=-fsanitize=fuzzer.
FUZZERS := $(patsubst $(srcdir)/%.c,obj/%,$(wildcard $(srcdir)/tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := obj/tests/fuzz/fuzz.o $(if $(FUZZ_ENGINE),,obj/tests/fuzz/mutate.o)

fuzzers: $(FUZZERS)

# Files are read into the heap rather than mapped, so that ASan sees their bounds.
$(FUZZERS): %: %.o $(FUZZ_SUPPORT) $(filter-out obj/cli/main.o,$(FRONT_ENDS)) libcairn.a
	$(CC) $(CFLAGS) $(LDFLAGS) $(FUZZ_ENGINE) -Wl,--wrap=file_map,--wrap=file_unmap -o $@ $^ $(LIBS)

.PHONY: fuzzers

-include $(FUZZERS:=.d) $(FUZZ_SUPPORT:.o=.d)
