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
  foreach(target IN LISTS TRIMTAB_OUTSIDE)
    if(TARGET "${target}")
      _trimtab_add_link_flags("${target}" "${TRIMTAB_OUTSIDE_LINK}")
    endif()
  endforeach()
  _trimtab_keep_outputs_in_build("${CMAKE_SOURCE_DIR}")
endfunction()

function(_trimtab_add_link_flags target flags)
  set_property(TARGET "${target}" PROPERTY TRIMTAB_LINK "${flags}")
  set_property(TARGET "${target}" APPEND PROPERTY LINK_OPTIONS "$<TARGET_PROPERTY:TRIMTAB_LINK>")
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
