// Crashes inside the C or C++ runtime, in the way that its argument names.
#include <cstdlib>
#include <cstring>
#include <vector>

void run_off_the_end()
{
	std::vector<int>().at(1) = 0;
}

void free_twice()
{
	void *volatile block = malloc(8);
	free(block);
	free(block);
}

size_t measure(const char *text)
{
	return strlen(text);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "throw"))
		run_off_the_end();
	if (!strcmp(argv[1], "free"))
		free_twice();
	return (int)measure(argv[argc]);
}
