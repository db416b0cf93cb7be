#include <map>
#include <string>

#ifndef FOLLOW
std::map<std::string, int> units = {{"metre", 1}, {"kilometre", 1000}, {"mile", 1609}}; // cause
#endif

int main(int count, char **) { return count; }
