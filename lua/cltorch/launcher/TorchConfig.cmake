# What FIND_PACKAGE(Torch) finds under `clth --rocks`. It installs a package's Lua files where LuaRocks
# collects them, and refuses code that needs Torch7's C libraries.

set(Torch_INSTALL_PREFIX "${CMAKE_INSTALL_PREFIX}")
foreach(place BIN=bin INCLUDE=include LIB=lib LUA_CPATH=lib LUA_PATH=lua SHARE=share)
  string(REPLACE "=" ";" place "${place}")
  list(GET place 0 name)
  list(GET place 1 folder)
  set(Torch_INSTALL_${name}_SUBDIR "${folder}")
  set(Torch_INSTALL_${name} "${Torch_INSTALL_PREFIX}/${folder}")
endforeach()

function(cltorch_refuse name)
  message(FATAL_ERROR "${name} cannot work on cltorch: its compiled code needs Torch7's TH library.")
endfunction()

function(add_torch_library name)
  cltorch_refuse("${name}")
endfunction()

function(add_torch_wrap name)
  cltorch_refuse("${name}")
endfunction()

function(add_torch_package name compiled_sources lua_sources)
  if(NOT compiled_sources STREQUAL "")
    cltorch_refuse("${name}")
  endif()
  install(FILES ${lua_sources} DESTINATION "${Torch_INSTALL_LUA_PATH_SUBDIR}/${name}")
endfunction()

# Older packages list their manuals for dok's browser, which cltorch does not have.
function(add_torch_dok)
endfunction()
