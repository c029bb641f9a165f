# Adds a profile's flags to the targets in scope, once the project has defined them all.
# trimtab writes the TRIMTAB_* variables above this text, and names the file in
# CMAKE_PROJECT_TOP_LEVEL_INCLUDES.
cmake_policy(PUSH)
cmake_policy(VERSION 3.24)

function(_trimtab_apply)
  foreach(target IN LISTS TRIMTAB_INSIDE)
    if(TARGET "${target}")
      # Flags are read from a property so that nothing in them is taken for a generator expression.
      set_property(TARGET "${target}" PROPERTY TRIMTAB_COMPILE "${TRIMTAB_COMPILE}")
      set_property(TARGET "${target}" APPEND PROPERTY COMPILE_OPTIONS
        "$<$<COMPILE_LANGUAGE:C,CXX>:$<TARGET_PROPERTY:TRIMTAB_COMPILE>>")
      _trimtab_add_link_flags("${target}" "${TRIMTAB_LINK}")
    endif()
  endforeach()
  _trimtab_apply_by_file()
  foreach(target IN LISTS TRIMTAB_OUTSIDE)
    if(TARGET "${target}")
      _trimtab_add_link_flags("${target}" "${TRIMTAB_OUTSIDE_LINK}")
    endif()
  endforeach()
  _trimtab_keep_outputs_in_build("${CMAKE_SOURCE_DIR}")
endfunction()

# No file can shed its target's flags. So where a profile excludes one, the other files get them instead.
function(_trimtab_apply_by_file)
  set(option "$<$<COMPILE_LANGUAGE:C,CXX>:$<TARGET_PROPERTY:TRIMTAB_FILE_COMPILE>>")
  foreach(target IN LISTS TRIMTAB_PARTIAL)
    set_property(TARGET "${target}" PROPERTY TRIMTAB_COMPILE "${TRIMTAB_PARTIAL_COMPILE}")
    set_property(TARGET "${target}" PROPERTY TRIMTAB_FILE_COMPILE "${TRIMTAB_FILE_COMPILE}")
    foreach(file IN LISTS TRIMTAB_EXCLUDED) # a precompiled header fits only the flags that it was made with
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_SOURCE_DIR}")
      set_property(SOURCE "${file}" TARGET_DIRECTORY "${target}" PROPERTY SKIP_PRECOMPILE_HEADERS ON)
    endforeach()
    list(FIND TRIMTAB_PARTIAL "${target}" number)
    foreach(file IN LISTS TRIMTAB_FILES_${number})
      cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_SOURCE_DIR}")
      get_property(own SOURCE "${file}" TARGET_DIRECTORY "${target}" PROPERTY COMPILE_OPTIONS)
      if(NOT option IN_LIST own)
        set_property(SOURCE "${file}" TARGET_DIRECTORY "${target}" PROPERTY COMPILE_OPTIONS "${option}" ${own})
      endif()
    endforeach()
  endforeach()
endfunction()

# CUDA's device link would hand them to nvcc, which splits them at commas and may call another compiler.
function(_trimtab_add_link_flags target flags)
  set_property(TARGET "${target}" PROPERTY TRIMTAB_LINK "${flags}")
  set_property(TARGET "${target}" APPEND PROPERTY LINK_OPTIONS "$<HOST_LINK:$<TARGET_PROPERTY:TRIMTAB_LINK>>")
endfunction()

# Profiles would overwrite each other's programs in a folder such as ${CMAKE_SOURCE_DIR}/bin.
function(_trimtab_keep_outputs_in_build directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  foreach(target IN LISTS targets)
    foreach(kind RUNTIME LIBRARY ARCHIVE)
      foreach(property ${kind}_OUTPUT_DIRECTORY ${kind}_OUTPUT_DIRECTORY_${config})
        get_property(folder TARGET "${target}" PROPERTY ${property})
        cmake_path(IS_PREFIX CMAKE_SOURCE_DIR "${folder}" NORMALIZE in_source)
        cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${folder}" NORMALIZE in_build)
        if(in_source AND NOT in_build)
          file(RELATIVE_PATH folder "${CMAKE_SOURCE_DIR}" "${folder}")
          set_property(TARGET "${target}" PROPERTY ${property} "${CMAKE_BINARY_DIR}/${folder}")
        endif()
      endforeach()
    endforeach()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _trimtab_keep_outputs_in_build("${child}")
  endforeach()
endfunction()

# Deferred twice, so that it runs after the calls that the project defers itself.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cmake_language DEFER CALL _trimtab_apply)

cmake_policy(POP)
