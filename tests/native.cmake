# CMake builds two programs in each new folder to learn about the compiler, which is most of a tiny project's
# configure step. No sample depends on the ABI, and conftest.py has had the usual compilers identified once.
# Cross builds, and tests that take `plain_cmake`, still ask.
if(NOT DEFINED CACHE{CMAKE_SYSTEM_NAME})
  foreach(language C CXX)
    set(CMAKE_${language}_COMPILER_WORKS TRUE)
    set(CMAKE_${language}_ABI_COMPILED TRUE)
  endforeach()
  if(NOT CMAKE_C_FLAGS AND NOT DEFINED ENV{CFLAGS})
    string(MAKE_C_IDENTIFIER "$CACHE{CMAKE_C_COMPILER}" known)
    include("$ENV{KNOWN_COMPILERS}/${known}.cmake" OPTIONAL)
  endif()
endif()
