cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

include(FetchContent)
# The last line is only for ccache: it puts the sources at the same relative paths as in the main build.
FetchContent_Declare(ogive GIT_REPOSITORY ${URL} GIT_TAG ${COMMIT}
                     BINARY_DIR ${FETCHCONTENT_BASE_DIR}/ogive-src/build PATCH_COMMAND mkdir -p build)
FetchContent_MakeAvailable(ogive)
add_executable(job ../job.cpp)
target_link_libraries(job PRIVATE ogive::ogive)
