cmake_minimum_required(VERSION 3.20)
project(tinyvm C)

option(TINYVM_THREADS "Build the driver that shares rows between threads" ON)
option(TINYVM_CHECKED "Build the driver that looks for NaN and infinity" ON)

set(CMAKE_C_STANDARD 11)
# No fused multiply-add, so that every build gives the same bits.
add_compile_options(-Wall -Wextra -ffp-contract=off)

add_library(runtime STATIC
  src/assembler.c src/driver.c src/kernels.c src/log.c src/tensor.c src/vm.c src/drivers/sync.c)
target_include_directories(runtime PUBLIC src)
target_link_libraries(runtime PUBLIC m)

set(drivers sync)
if(TINYVM_THREADS)
  find_package(Threads REQUIRED)
  target_sources(runtime PRIVATE src/drivers/threads.c)
  target_compile_definitions(runtime PRIVATE TINYVM_THREADS)
  target_link_libraries(runtime PRIVATE Threads::Threads)
  list(APPEND drivers threads)
endif()
if(TINYVM_CHECKED)
  target_sources(runtime PRIVATE src/drivers/checked.c)
  target_compile_definitions(runtime PRIVATE TINYVM_CHECKED)
  list(APPEND drivers checked)
endif()

add_executable(tinyvm src/main.c)
target_link_libraries(tinyvm PRIVATE runtime)

add_executable(minimal EXCLUDE_FROM_ALL src/minimal.c)
target_link_libraries(minimal PRIVATE runtime)

enable_testing()
add_executable(test_kernels tests/test_kernels.c)
target_link_libraries(test_kernels PRIVATE runtime)
add_test(NAME kernels COMMAND test_kernels)

function(program_test name program expected)
  add_test(NAME ${name} COMMAND tinyvm ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/tests/${program}.vm)
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
endfunction()

program_test(control-flow factorial "^3628800\n$")
program_test(unknown-label unknown_label "line 2: no label 'nowhere'")
program_test(shape-mismatch mismatch "line 4: shapes don't fit")
foreach(driver IN LISTS drivers)
  program_test(matmul-${driver} matmul "^49152\n$" --driver ${driver})
endforeach()
if(TINYVM_CHECKED)
  program_test(overflow overflow "line 4: result is not finite" --driver checked)
endif()
