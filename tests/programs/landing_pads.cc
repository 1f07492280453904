// A function with several calls that an exception may leave, for different handlers.
#include <cstdio>
#include <string>

extern "C" int guarded(const char *text)
{
	std::string copy(text);
	try {
		return std::stoi(copy + "0");
	} catch (const std::exception &error) {
		return std::puts(error.what());
	}
}

int main(int, char **arguments)
{
	return guarded(arguments[0]);
}
