/* The program that scripts/demo crashes: it takes the length of a setting that has no value. */
#include <stdio.h>
#include <string.h>

#define SEPARATE __attribute__((noinline))

static SEPARATE const char *value_of(const char *setting)
{
	const char *equals = strchr(setting, '=');
	return equals ? equals + 1 : NULL;
}

static SEPARATE void parse(const char *setting)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker) */
	printf("%s has %zu bytes\n", setting, strlen(value_of(setting)));
}

static SEPARATE void load(int count, char **settings)
{
	for (int i = 0; i < count; i++)
		parse(settings[i]);
}

int main(int argc, char **argv)
{
	load(argc - 1, argv + 1);
	return 0;
}
