# Sourced at the top of the checkout, so that the package tests reuse the objects of the main build.
# The compiler's name is part of ccache's key, and pip and CMake would choose different ones.
export CXX="${CXX:-c++}" CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_BASEDIR="$PWD"
