/* A tour of the C library: formatting, parsing, mathematics, sorting, patterns and time. */
#include <fnmatch.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	LINES = 6,
};

static int compare(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

int main(int count, char **arguments)
{
	char *lines[LINES], text[128];
	regex_t pattern;
	regmatch_t match[2];
	if (regcomp(&pattern, "([0-9]+\\.[0-4]*)(e[+-][0-9]+)?", REG_EXTENDED))
		return 1;
	for (int i = 0; i < LINES; i++) {
		double x = count + i * 0.37;
		snprintf(text, sizeof(text), "%.12g %a %llu", pow(x, 40.5) * sin(x * 1e22),
			 lgamma(x) + atan2(x, 3) + fmod(exp(x), 0.3),
			 1234567890123ULL / (i + count));
		lines[i] = strdup(text);
	}
	qsort(lines, LINES, sizeof(*lines), compare);
	for (int i = 0; i < LINES; i++) {
		if (!regexec(&pattern, lines[i], 2, match, 0))
			printf("%e %d\n", strtod(lines[i] + match[1].rm_so, NULL),
			       fnmatch("*[a-f]p?*", lines[i], 0));
		free(lines[i]);
	}
	regfree(&pattern);
	time_t when = 1700000000;
	strftime(text, sizeof(text), "%A %c %V", gmtime(&when));
	return printf("%s %s\n", text, strstr(arguments[0], "workload")) < 0;
}
