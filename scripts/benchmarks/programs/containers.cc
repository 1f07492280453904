// A unit with much debugging information. Linking it many times over makes a large program.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <sstream>
#include <unordered_map>
#include <vector>

namespace
{
template <typename Map> std::string summary(const std::vector<std::string> &words)
{
	auto counts = std::make_shared<Map>();
	for (const auto &word : words)
		(*counts)[word]++;
	std::ostringstream text;
	for (const auto &entry : *counts)
		text << entry.first << entry.second;
	return text.str();
}

__attribute__((used)) std::string summaries(std::vector<std::string> words)
{
	std::stable_sort(words.begin(), words.end());
	return summary<std::map<std::string, int>>(words) +
	       summary<std::unordered_map<std::string, long>>(words);
}
} // namespace

#ifdef WITH_MAIN
namespace ledger
{
int entries = 42;

__attribute__((noinline)) void reconcile(const std::string &text)
{
	entries--;
	if (text.size() < static_cast<size_t>(entries))
		std::abort();
}
} // namespace ledger

int main(int argc, char **argv)
{
	ledger::reconcile(summaries({argv + 1, argv + argc}));
}
#endif
