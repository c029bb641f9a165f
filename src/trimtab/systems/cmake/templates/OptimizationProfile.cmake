# Optimisation profiles: see {{ project.page }}. With none chosen, this file does nothing.
{% set names = project.offered | map(attribute="name") | list %}
{% set has_macros = not roots.is_whole and project.offered | selectattr("sets_macros") | list %}
{% if project.trains %}

# The build runs this part as a script, to train.
if(CMAKE_SCRIPT_MODE_FILE)
  cmake_minimum_required(VERSION 3.19)
  set(quietly WORKING_DIRECTORY "${DATA}" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
{% if "RUNNER_LINE" in runs | join %}
  list(JOIN RUNNER " " RUNNER_LINE)
{% endif %}
  function(train)
    if(TRAINING)
      execute_process(COMMAND "${TRAINING}" "${BUILD}" ${quietly})
      return()
    endif()
{% for run in runs %}
    execute_process(COMMAND {{ run }} ${quietly})
{% endfor %}
  endfunction()

{% if project.bolts %}
  if(BOLT)
    # Each file keeps its time, so that the build sees no reason to link again.
    function(put file replacement)
      execute_process(COMMAND cp "${replacement}" "${file}" ${quietly})
      execute_process(COMMAND touch -r "${file}.linked" "${file}" ${quietly})
    endfunction()
    get_filename_component(tools "${BOLT}" DIRECTORY)
    separate_arguments(OPTIONS)
    foreach(file IN LISTS FILES)
      file(STRINGS "${file}" rewritten REGEX "^\\.bolt\\.org\\." LIMIT_COUNT 1)
      if(NOT rewritten)
        execute_process(COMMAND cp -p "${file}" "${file}.linked" ${quietly})
      endif()
      file(REMOVE_RECURSE "${file}.samples")
      file(MAKE_DIRECTORY "${file}.samples")
      execute_process(COMMAND "${BOLT}" "${file}.linked" -o "${file}.new" ${SKIP} {{ instrument | join(" ") }}
        "-instrumentation-file=${file}.samples/counts" -instrumentation-file-append-pid ${quietly})
      put("${file}" "${file}.new")
    endforeach()
    train()
    foreach(file IN LISTS FILES)
      execute_process(COMMAND "${tools}/merge-fdata" "${file}.samples" -o "${file}.fdata" ${quietly})
      execute_process(COMMAND "${BOLT}" "${file}.linked" -o "${file}.new" ${SKIP} "-data=${file}.fdata"
        ${OPTIONS} ${quietly})
      put("${file}" "${file}.new")
    endforeach()
    return()
  endif()
{% endif %}
  file(REMOVE_RECURSE "${COUNTS}")
  unset(ENV{LLVM_PROFILE_FILE})
  train()
  if(NOT EXISTS "${COUNTS}")
    message(FATAL_ERROR "Training recorded nothing. It must run the programs in ${BUILD} to their end.")
  elseif(PROFDATA)
    execute_process(COMMAND "${PROFDATA}" merge "${COUNTS}"{{ " ${EARLIER}" if project.recounts }} -o "${COUNTS}.profdata" ${quietly})
  endif()
  return()
endif()
{% endif %}

{% if project.extends %}
# These are further values of the project's own option, which the rest of the build doesn't see.
if(NOT {{ option }} MATCHES {{ ("^(" ~ names | join("|") | replace("+", "[+]") ~ ")$") | cmake }})
  return()
endif()
set(_{{ name }}_profile "${{ "{" }}{{ option }}}")
set({{ option }} "" CACHE STRING "") # with no type, the project's own set() would bring the value back
set({{ option }} {{ project.extends.value | cmake }})
{% else %}
set({{ option }} "" CACHE STRING "One of {{ names | join(", ") }}; or empty for none")
set_property(CACHE {{ option }} PROPERTY STRINGS "" {{ names | join(" ") }})
if(NOT {{ option }})
  return()
endif()
set(_{{ name }}_profile "${{ "{" }}{{ option }}}")
{% endif %}
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "The profile ${_{{ name }}_profile} needs CMake 3.19 or later.")
endif()
cmake_policy(VERSION 3.19)

# The targets that are built from source, in a folder and below it.
function(_{{ name }}_targets result folder)
  set(found "")
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(NOT type MATCHES "UTILITY|INTERFACE")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(children DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _{{ name }}_targets(below "${child}")
    list(APPEND found ${below})
  endforeach()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()
{% if not roots.is_whole %}

# Sets links_TARGET and users_TARGET, through aliases and generator expressions too.
macro(_{{ name }}_read_links)
  set(pending ${targets})
  while(NOT "${pending}" STREQUAL "")
    list(POP_BACK pending target)
    if(NOT DEFINED links_${target})
      set(links_${target} "")
      foreach(property ALIASED_TARGET LINK_LIBRARIES INTERFACE_LINK_LIBRARIES SOURCES INTERFACE_SOURCES)
        get_property(value TARGET ${target} PROPERTY ${property})
        if(property MATCHES "SOURCES")
          string(REGEX MATCHALL "TARGET_OBJECTS:[^>]+" value "${value}")
        endif()
        string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names "${value}")
        foreach(other IN LISTS names)
          if(TARGET ${other})
            list(APPEND links_${target} ${other})
            list(APPEND users_${other} ${target})
            list(APPEND pending ${other})
          endif()
        endforeach()
      endforeach()
    endif()
  endwhile()
endmacro()

# The given targets, and all that they reach by their `links` or their `users`.
function(_{{ name }}_closure result way)
  set(found "")
  set(pending ${ARGN})
  while(NOT "${pending}" STREQUAL "")
    list(POP_BACK pending target)
    if(NOT seen_${target})
      set(seen_${target} ON)
      list(APPEND pending ${${way}_${target}})
      if(target IN_LIST targets)
        list(APPEND found ${target})
      endif()
    endif()
  endwhile()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()
{% endif %}
{% if project.installs_archives %}

# An installed archive keeps only its machine code, since the LTO form suits one compiler version.
# The install script sets the watched variable last, when every folder has been installed.
function(_{{ name }}_install_machine_code)
  set(archives "")
  foreach(target IN LISTS scope)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "STATIC_LIBRARY")
      list(APPEND archives "$<TARGET_FILE_NAME:${target}>")
    endif()
  endforeach()
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
    set(components ALL_COMPONENTS)
  endif()
  set(listing "${CMAKE_CURRENT_BINARY_DIR}/optimization/archives")
  list(JOIN archives "\n" archives)
  file(GENERATE OUTPUT "${listing}-$<CONFIG>.txt" CONTENT "${archives}\n")
  install(CODE "set(_{{ name }}_listing [[${listing}]])\nset(_{{ name }}_objcopy [[${CMAKE_OBJCOPY}]])" ${components})
  install(CODE [[
    function(_{{ name }}_strip_lto)
      file(STRINGS "${_{{ name }}_listing}-${CMAKE_INSTALL_CONFIG_NAME}.txt" archives)
      foreach(file IN LISTS CMAKE_INSTALL_MANIFEST_FILES)
        get_filename_component(name "${file}" NAME)
        list(FIND archives "${name}" place)
        if(place GREATER -1)
          execute_process(COMMAND "${_{{ name }}_objcopy}"{% for section in lto_sections %} -R {{ section }}{% endfor %}

            "$ENV{DESTDIR}${file}" COMMAND_ERROR_IS_FATAL ANY)
        endif()
      endforeach()
    endfunction()
    variable_watch(CMAKE_INSTALL_MANIFEST_CONTENT _{{ name }}_strip_lto)]] ${components})
endfunction()
{% endif %}

# Takes the first set of flags that is for this kind of compiler, and that it accepts.
# `program` is for the links of programs alone, and `needed` for any link that takes in the optimised objects.
function(_{{ name }}_try kinds compile link program needed)
  if(is_chosen OR NOT kind MATCHES "^(${kinds})$")
    return()
  endif()
  include(CheckSourceCompiles)
  set(CMAKE_REQUIRED_FLAGS "${compile} ${link} ${program}")
  set(CMAKE_REQUIRED_QUIET ON)
  if(link MATCHES "-fuse-ld=") # CMake puts the flag for this variable last, where it would win
    set(CMAKE_LINKER_TYPE DEFAULT)
  endif()
  string(MD5 key "${CMAKE_REQUIRED_FLAGS}")
  if(NOT MSVC)
    check_source_compiles(${language} "int main(void) { return 0; }" {{ NAME }}_ACCEPTS_${key})
    if(NOT {{ NAME }}_ACCEPTS_${key})
      unset({{ NAME }}_ACCEPTS_${key} CACHE) # the missing tool may be installed before the next try
      set(problem "it fails on ${CMAKE_REQUIRED_FLAGS}. Clang's LTO needs lld." PARENT_SCOPE)
      return()
    endif()
  endif()
  foreach(variable compile link program needed)
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endforeach()
  set(is_chosen ON PARENT_SCOPE)
endfunction()
{% if project.trains %}

# Adds the target {{ name }}-train. In the instrumented build it trains, and in this one it has that done.
function(_{{ name }}_add_training)
  if({{ NAME }}_COUNTS)
    add_custom_command(OUTPUT "${counts}.trained" VERBATIM COMMENT "Training"
      COMMAND "${CMAKE_COMMAND}" "-DCOUNTS=${counts}" "-DPROFDATA=${profdata}" ${script}
      COMMAND "${CMAKE_COMMAND}" -E touch "${counts}.trained"
      DEPENDS ${scope} ${inputs})
    add_custom_target({{ name }}-train DEPENDS "${counts}.trained")
    return()
  endif()
  set(twin "${CMAKE_BINARY_DIR}/optimization/instrumented")
  set(settings "set({{ NAME }}_COUNTS [==[${counts}]==] CACHE INTERNAL \"\")\n")
{% if project.recounts %}
  # For context-sensitive PGO, the instrumented build is itself built with PGO, and has its own twin.
  set(goal {{ name }}-train)
  if({{ NAME }}_RECOUNTS)
    add_custom_command(OUTPUT "${recounts}.trained" VERBATIM COMMENT "Training again"
      COMMAND "${CMAKE_COMMAND}" "-DCOUNTS=${recounts}" "-DEARLIER=${counts}.profdata" "-DPROFDATA=${profdata}" ${script}
      COMMAND "${CMAKE_COMMAND}" -E touch "${recounts}.trained"
      DEPENDS ${scope} ${inputs})
    add_custom_target({{ name }}-retrain DEPENDS "${recounts}.trained")
  elseif(context)
    set(twin "${CMAKE_BINARY_DIR}/optimization/reinstrumented")
    set(settings "set({{ NAME }}_RECOUNTS [==[${counts}]==] CACHE INTERNAL \"\")\n")
    set(goal {{ name }}-retrain)
  endif()
{% endif %}
  get_cmake_property(variables CACHE_VARIABLES)
  foreach(variable IN LISTS variables)
    get_property(type CACHE "${variable}" PROPERTY TYPE)
    if(NOT type MATCHES "INTERNAL|STATIC" OR variable MATCHES "^CMAKE_GENERATOR_")
      get_property(value CACHE "${variable}" PROPERTY VALUE)
      if(NOT CMAKE_BINARY_DIR STREQUAL CMAKE_SOURCE_DIR)
        string(REPLACE "${CMAKE_BINARY_DIR}/" "${twin}/" value "${value}")
      endif()
      string(APPEND settings "set([==[${variable}]==] [==[${value}]==] CACHE ${type} \"\" FORCE)\n")
    endif()
  endforeach()
  file(WRITE "${twin}.new" "${settings}")
  configure_file("${twin}.new" "${twin}.cmake" COPYONLY)
  add_custom_command(OUTPUT "${twin}.configured" DEPENDS "${twin}.cmake" VERBATIM
    COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_SOURCE_DIR}" -B "${twin}" -G "${CMAKE_GENERATOR}" -C "${twin}.cmake"
    COMMAND "${CMAKE_COMMAND}" -E touch "${twin}.configured")
  add_custom_target({{ name }}-train DEPENDS "${twin}.configured" BYPRODUCTS "${counts}.trained" VERBATIM USES_TERMINAL
    COMMAND "${CMAKE_COMMAND}" --build "${twin}" --target {{ "${goal}" if project.recounts else name ~ "-train" }} --config "$<CONFIG>")
  add_custom_target({{ name }}-optimized ALL)
  add_dependencies({{ name }}-optimized ${scope})
  foreach(target IN LISTS scope)
    add_dependencies(${target} {{ name }}-train)
    get_target_property(folder ${target} SOURCE_DIR)
    get_target_property(files ${target} SOURCES)
    list(FILTER files EXCLUDE REGEX "[<>]")
    foreach(file IN LISTS files) # new counts call for new objects
      get_filename_component(file "${file}" ABSOLUTE BASE_DIR "${folder}")
      set_property(SOURCE "${file}" TARGET_DIRECTORY ${target} APPEND PROPERTY OBJECT_DEPENDS "${counts}.trained")
    endforeach()
  endforeach()
endfunction()
{% endif %}

function(_{{ name }}_optimize)
  foreach(variable lto {{ "pgo profdata " if project.trains }}{{ "context " if project.recounts }}{{ "bolt skip " if project.bolts }}{{ "macros " if has_macros }}excluded own_compile own_link is_chosen)
    set(${variable} "")
  endforeach()
  set(language C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
  endif()
  set(compiler "${CMAKE_${language}_COMPILER_ID}")
  set(kind "${compiler}-elf")
  if(MSVC)
    set(kind "${compiler}-cl-msvc")
  elseif(WIN32)
    set(kind "${compiler}-mingw")
  elseif(APPLE)
    set(kind "${compiler}-macho")
  endif()
  string(REGEX REPLACE "^(Apple)?Clang" clang kind "${kind}")
  string(REGEX REPLACE "^GNU" gcc kind "${kind}")
  string(REGEX REPLACE "^MSVC-" "" kind "${kind}")
  set(problem "it is for GCC, Clang and MSVC.")

  set(profile "${_{{ name }}_profile}")
{% for profile in project.offered %}
  {{ "if" if loop.first else "elseif" }}(profile STREQUAL "{{ profile.name }}")
{% for choice in project.choices(profile, dialects) %}
{% for flags in choice.flags %}
    _{{ name }}_try("{{ choice.kinds | join("|") }}"{% for step in ("compile", "link", "program_link", "outside_link") %} {{ flags[step] | join(" ") | cmake }}{% endfor %})
{% else %}
    if(kind MATCHES "^({{ choice.kinds | join("|") }})$")
      set(problem {{ choice.problem | cmake }})
    endif()
{% endfor %}
{% endfor %}
{% if profile.uses_lto %}
    set(lto ON)
{% endif %}
{% if profile.pgo %}
    set(pgo ON)
{% endif %}
{% if profile.recounts %}
    set(context ON)
{% endif %}
{% if profile.bolt %}
    set(bolt "{{ project.recipe(profile).bolt | join(" ") }}")
{% endif %}
{% if profile.bolt and project.skipped_by_bolt(profile) %}
    set(skip {{ ("-skip-funcs=" ~ project.skipped_by_bolt(profile)) | cmake }}) # BOLT can't take these
{% endif %}
{% if project.own(profile).compile %}
    set(own_compile {{ project.own(profile).compile | cmake_options }})
{% endif %}
{% if has_macros and project.own(profile).macros %}
    set(macros {{ project.own(profile).macros | cmake_options }})
{% endif %}
{% if project.own(profile).link %}
    set(own_link {{ project.own(profile).link | cmake_options }})
{% endif %}
{% if profile.exclude %}
    set(excluded {{ profile.exclude | map("cmake") | join(" ") | replace("{build}", "${CMAKE_CURRENT_BINARY_DIR}") }})
{% endif %}
{% endfor %}
  else()
    message(FATAL_ERROR "{{ option }} is '${profile}', not one of {{ names | join(", ") }}.")
  endif()
  set(cannot "${compiler} ${CMAKE_${language}_COMPILER_VERSION} can't build the profile '${profile}'")
  if(NOT is_chosen)
    message(FATAL_ERROR "${cannot}: ${problem}")
  elseif(lto AND kind STREQUAL "clang-cl-msvc" AND NOT CMAKE_LINKER MATCHES "lld-link")
    message(FATAL_ERROR "${cannot} with ${CMAKE_LINKER}. Set CMAKE_LINKER to lld-link.")
  endif()

  _{{ name }}_targets(targets "${CMAKE_CURRENT_SOURCE_DIR}")
{% if not roots.is_whole %}
  set(roots {{ roots.names | map("cmake") | join(" ") or '""' }})
{% if roots.name_pattern or roots.folder_pattern %}
  foreach(target IN LISTS targets)
{% if roots.folder_pattern %}
    get_target_property(folder ${target} SOURCE_DIR)
    file(RELATIVE_PATH folder "${CMAKE_CURRENT_SOURCE_DIR}" "${folder}")
{% endif %}
    if({{ [roots.name_pattern and "target MATCHES " ~ roots.name_pattern | cmake, roots.folder_pattern and '"${folder}/" MATCHES ' ~ roots.folder_pattern | cmake] | select | join(" OR ") }})
      list(APPEND roots ${target})
    endif()
  endforeach()
{% endif %}
  _{{ name }}_read_links()
  _{{ name }}_closure(scope links ${roots})
  set(embedded "")
  foreach(target IN LISTS scope)
    get_target_property(type ${target} TYPE)
    if(type MATCHES "STATIC|OBJECT")
      list(APPEND embedded ${target})
    endif()
  endforeach()
  _{{ name }}_closure(linkers users ${embedded})
{% if has_macros %}
  # Whatever includes the scope's headers must see them with the same macros.
  _{{ name }}_closure(includers users ${scope})
{% if roots.includers %}
  list(APPEND includers {{ roots.includers | map("cmake") | join(" ") }})
{% endif %}
{% endif %}
{% else %}
  set(scope ${targets})
{% endif %}
{% if project.trains %}

  if(pgo{{ " OR bolt" if project.bolts }})
    set({{ NAME }}_TRAINING "" CACHE FILEPATH "A program that trains in place of the project's own runs")
    set(data "${CMAKE_CURRENT_SOURCE_DIR}{{ ("/" ~ project.training_folder) | cmake | trim('"') if project.training_folder != "." }}")
{% if project.trains_outside %}
    if(DEFINED ENV{{ "{" }}{{ NAME }}_TRAINING_DIR})
      set(data "$ENV{{ "{" }}{{ NAME }}_TRAINING_DIR}")
    endif()
{% endif %}
    set(inputs "${{ "{" }}{{ NAME }}_TRAINING}")
    if(NOT inputs)
      file(GLOB inputs{% for file in inputs %} "${data}/{{ file | cmake | trim('"') }}"{% else %} ""{% endfor %})
    endif()
    string(REPLACE ";" "$<SEMICOLON>" runner "${CMAKE_CROSSCOMPILING_EMULATOR}")
    set(script "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}" "-DBUILD=${CMAKE_CURRENT_BINARY_DIR}" "-DDATA=${data}"
{% for program in programs %}
      "-DPROGRAM_{{ program }}=$<TARGET_FILE:{{ program }}>"
{% endfor %}
      "-DRUNNER=${runner}" "-DTRAINING=${{ "{" }}{{ NAME }}_TRAINING}" -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
    set(counts "${CMAKE_BINARY_DIR}/optimization/counts")
    if({{ NAME }}_COUNTS)
      set(counts "${{ "{" }}{{ NAME }}_COUNTS}")
    endif()

    string(REGEX MATCH "^[0-9]+" major "${CMAKE_${language}_COMPILER_VERSION}")
    get_filename_component(tools "${CMAKE_${language}_COMPILER}" REALPATH)
    get_filename_component(tools "${tools}" DIRECTORY)
  endif()
  if(pgo)
    if(NOT compiler STREQUAL "GNU")
      find_program({{ NAME }}_PROFDATA NAMES llvm-profdata-${major} llvm-profdata HINTS "${tools}" NAMES_PER_DIR)
      if(NOT {{ NAME }}_PROFDATA)
        message(FATAL_ERROR "${cannot} without the llvm-profdata of its own release.")
      endif()
      set(profdata "${{ "{" }}{{ NAME }}_PROFDATA}")
    endif()
{% for choice in project.pgo_choices(dialects, "two-folders") %}
{% set is_first = loop.first %}
{% for flags in choice.flags %}
    {{ "if" if is_first and loop.first else "elseif" }}(kind MATCHES "^({{ choice.kinds | join("|") }})$"{{ " AND " ~ NAME ~ "_COUNTS" if loop.first }})
{% for variable, step in (("compile", "compile"), ("link", "link"), ("needed", "outside_link")) if flags[step] %}
      string(APPEND {{ variable }} {{ flags[step] | with_paths }})
{% endfor %}
{% endfor %}
{% endfor %}
    endif()
{% if project.recounts %}
    set(recounts "${{ "{" }}{{ NAME }}_RECOUNTS}")
{% for stage in ("recount", "use") %}
    {{ "if(recounts)" if loop.first else "elseif(context AND NOT " ~ NAME ~ "_COUNTS)" }}
{% for variable, step in (("compile", "compile"), ("link", "link"), ("needed", "outside_link")) if project.context_flags(stage)[step] %}
      string(APPEND {{ variable }} {{ project.context_flags(stage)[step] | with_paths("${recounts}") }})
{% endfor %}
{% endfor %}
    endif()
{% endif %}
    _{{ name }}_add_training()
  endif()
{% endif %}
{% if project.bolts %}

  if(bolt)
    file(GLOB llvm_folders /usr/lib/llvm-*/bin)
    find_program({{ NAME }}_BOLT NAMES llvm-bolt HINTS "${tools}" PATHS ${llvm_folders})
    if(NOT {{ NAME }}_BOLT OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
      message(FATAL_ERROR "${cannot}: it needs Linux and llvm-bolt.")
    elseif(NOT pgo)
      file(MAKE_DIRECTORY "${CMAKE_BINARY_DIR}/optimization")
      add_custom_target({{ name }}-optimized ALL)
    endif()
  endif()
  if(bolt AND NOT {{ NAME }}_COUNTS)
    get_filename_component(tool "${{ "{" }}{{ NAME }}_BOLT}" REALPATH) # only from there does it find its runtime
    get_filename_component(tools "${tool}" DIRECTORY)
    set(CMAKE_STRIP "${tools}/llvm-strip" CACHE FILEPATH "GNU strip corrupts what BOLT writes" FORCE)
    set(files{% for target in bolted %} "$<TARGET_FILE:{{ target }}>"{% endfor %})
    list(JOIN files "$<SEMICOLON>" files)
    add_custom_command(OUTPUT "${counts}.bolted" VERBATIM COMMENT "Training and rewriting with BOLT"
      COMMAND "${CMAKE_COMMAND}" "-DBOLT=${tool}" "-DFILES=${files}" "-DSKIP=${skip}" "-DOPTIONS=${bolt}" ${script}
      COMMAND "${CMAKE_COMMAND}" -E touch "${counts}.bolted"
      DEPENDS ${scope})
    add_custom_target({{ name }}-bolt DEPENDS "${counts}.bolted")
    add_dependencies({{ name }}-optimized {{ name }}-bolt)
  endif()
{% endif %}

  # As one group, since CMake would drop a flag that the project has given before.
  set(options "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${compile}${own_compile}>")
  # They are not for the device link of CUDA, and a comma would end the expression that says so.
  string(REPLACE "," "$<COMMA>" inside "$<HOST_LINK:SHELL:${link}${own_link}>")
  string(REPLACE "," "$<COMMA>" program "$<HOST_LINK:SHELL:${link}${own_link} ${program}>")
  string(REPLACE "," "$<COMMA>" outside "$<HOST_LINK:SHELL:${needed}>")
  foreach(target IN LISTS targets)
    if(target IN_LIST scope)
{% if project.offered | map(attribute="exclude") | select | list %}
      _{{ name }}_add_options(${target})
{% else %}
      set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "${options}")
{% endif %}
      get_target_property(type ${target} TYPE)
      if(type STREQUAL "EXECUTABLE")
        set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "${program}")
      else()
        set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "${inside}")
      endif()
      if(needed MATCHES "/LTCG")
        set_property(TARGET ${target} APPEND PROPERTY STATIC_LIBRARY_OPTIONS /LTCG)
      endif()
      if(link MATCHES "-fuse-ld=")
        set_property(TARGET ${target} PROPERTY LINKER_TYPE DEFAULT)
      endif()
{% if not roots.is_whole %}
    else()
      if(needed AND target IN_LIST linkers)
        set_property(TARGET ${target} APPEND PROPERTY LINK_OPTIONS "${outside}")
        if(needed MATCHES "-fuse-ld=")
          set_property(TARGET ${target} PROPERTY LINKER_TYPE DEFAULT)
        endif()
      endif()
{% if has_macros %}
      if(macros AND target IN_LIST includers)
        set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:C,CXX>:SHELL:${macros}>")
      endif()
{% endif %}
{% endif %}
    endif()
  endforeach()
{% if project.installs_archives %}
  if(compile MATCHES "-ffat-lto-objects")
    _{{ name }}_install_machine_code()
  endif()
{% endif %}
  message(STATUS "Optimisation profile: ${profile}")
endfunction()
{% if project.offered | map(attribute="exclude") | select | list %}

# No file can shed its target's options. So where some must keep out of a profile, the others get them.
function(_{{ name }}_add_options target)
  set(left_out "")
  foreach(file IN LISTS excluded)
    get_filename_component(file "${file}" ABSOLUTE)
    list(APPEND left_out "${file}")
  endforeach()
  set(kept "")
  set(is_whole ON)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(files ${target} SOURCES)
  list(FILTER files EXCLUDE REGEX "[<>]")
  foreach(file IN LISTS files)
    get_filename_component(file "${file}" ABSOLUTE BASE_DIR "${folder}")
    if(file IN_LIST left_out)
      set(is_whole OFF)
    elseif(file MATCHES "\\.(c|cc|cpp|cxx|C)$")
      list(APPEND kept "${file}")
    endif()
  endforeach()
  if(is_whole)
    set_property(TARGET ${target} APPEND PROPERTY COMPILE_OPTIONS "${options}")
  else()
    set_property(TARGET ${target} PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
    separate_arguments(words UNIX_COMMAND "${compile}${own_compile}")
    set_property(SOURCE ${kept} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${words})
  endif()
endfunction()
{% endif %}

# Deferred twice, so that it runs after the calls that the project defers itself.
cmake_language(DEFER CALL cmake_language DEFER CALL _{{ name }}_optimize)
