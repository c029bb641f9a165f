// What any C++ program has already: start-up code, stdio, strings and vectors.
#include <cstdio>
#include <string>
#include <vector>

int main(int count, char **words) {
  std::vector<std::string> lines;
  for (int i = 0; i < count; i++) lines.push_back(std::to_string(i) + ": " + words[i]);
  for (const std::string &line : lines) std::printf("%s\n", line.c_str());
  return 0;
}
