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
	return tags.size();
}

template <int... N> int instantiate_all(const std::string &text, std::integer_sequence<int, N...>)
{
	return (instantiate<N>(text) + ...);
}

int main(int, char **argv)
{
	return instantiate_all(argv[0], std::make_integer_sequence<int, 6>()) +
	       std::regex_search(argv[0], std::regex("a+b*"));
}
