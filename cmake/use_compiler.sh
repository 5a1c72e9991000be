# use_compiler.sh COMPILER REPLACED ARGUMENTS...: a CMake launcher that runs COMPILER in place of REPLACED.
compiler=$1
shift 2
exec "$compiler" "$@"
