# The toolchain of `make check-macos`: Zig's Clang, which carries the headers and link stubs of macOS.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
file(GLOB zig ${CMAKE_CURRENT_LIST_DIR}/../build/zig/lib/python*/site-packages/ziglang/zig)
set(CMAKE_C_COMPILER ${zig} cc -target aarch64-macos)
set(CMAKE_CXX_COMPILER ${zig} c++ -target aarch64-macos)
# Unoptimised, Zig would add UndefinedBehaviorSanitizer and debug information. With modules on, its
# <math.h> includes <float.h> in a way that leaves INFINITY and DBL_MIN undefined.
set(CMAKE_CXX_FLAGS_INIT "-fno-sanitize=undefined -g0 -fno-cxx-modules")
# The system's ar writes no index for Mach-O objects.
foreach(language C CXX)
  set(CMAKE_${language}_ARCHIVE_CREATE "${zig} ar qcs <TARGET> <OBJECTS>")
  set(CMAKE_${language}_ARCHIVE_FINISH "")
endforeach()
# CMake insists on this tool, though only installing would use it.
set(CMAKE_INSTALL_NAME_TOOL /bin/false)
