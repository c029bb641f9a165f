# CMake builds a program in each new folder to learn the compiler's ABI, which is half of a tiny project's
# configure step. No sample depends on the answer. Cross builds, and tests that take `plain_cmake`, still ask.
if(NOT DEFINED CACHE{CMAKE_SYSTEM_NAME})
  foreach(language C CXX)
    set(CMAKE_${language}_COMPILER_WORKS TRUE)
    set(CMAKE_${language}_ABI_COMPILED TRUE)
  endforeach()
endif()
