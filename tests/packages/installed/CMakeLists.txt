cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES CXX)

set(VERSION 0.1 CACHE STRING "The version of Ogive to ask for")
find_package(ogive ${VERSION} REQUIRED ${BACKENDS})
add_executable(job ../job.cpp)
target_link_libraries(job PRIVATE ogive::ogive)
