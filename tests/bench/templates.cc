/* Something for a C++ compiler to chew on: deep and wide template instantiation. */
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <variant>
#include <vector>

template <int N> struct Tag {
	int value = N;
};

template <int N> int instantiate(const std::string &text)
{
	std::map<std::string, std::variant<Tag<N>, std::vector<Tag<N>>>> table;
	table[text] = std::vector<Tag<N>>(text.size());
	auto &tags = std::get<1>(table[text]);
	std::sort(tags.begin(), tags.end(), [](auto a, auto b) { return a.value < b.value; });
	if constexpr (N > 0)
		return tags.size() + instantiate<N - 1>(text);
	else
		return std::regex_search(text, std::regex("a+b*"));
}

int main(int, char **argv)
{
	return instantiate<24>(argv[0]);
}
