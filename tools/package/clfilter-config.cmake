# find_package(clfilter) gives the targets clfilter::clfilter and clfilter::io.
if(NOT TARGET clfilter::clfilter)
  # The paths are found from where this file lies, so that an installation can be moved.
  get_filename_component(_clfilter_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
  get_filename_component(_clfilter_lib "${_clfilter_here}/../.." ABSOLUTE)
  file(RELATIVE_PATH _clfilter_lib_to_include "@LIBDIR@" "@INCLUDEDIR@")
  get_filename_component(_clfilter_include "${_clfilter_lib}/${_clfilter_lib_to_include}" ABSOLUTE)

  add_library(clfilter::clfilter SHARED IMPORTED)
  set_target_properties(clfilter::clfilter PROPERTIES
    IMPORTED_LOCATION "${_clfilter_lib}/libclfilter.so"
    INTERFACE_INCLUDE_DIRECTORIES "${_clfilter_include}")
  add_library(clfilter::io SHARED IMPORTED)
  set_target_properties(clfilter::io PROPERTIES
    IMPORTED_LOCATION "${_clfilter_lib}/libclfilter-io.so"
    INTERFACE_LINK_LIBRARIES clfilter::clfilter)
endif()
