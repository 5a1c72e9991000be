// A shared library for core/system_test.cpp to load.

extern "C" int ogive_test_answer() {
  return 42;
}
