# find_package(fieldpack) gives the targets fieldpack::fieldpack and fieldpack::static, and the
# Fortran module's sources in fieldpack_FORTRAN_SOURCES.
get_filename_component(_fieldpack_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(fieldpack_FORTRAN_SOURCES
    "${_fieldpack_prefix}/include/fieldpack_c.f90" "${_fieldpack_prefix}/include/fieldpack.f90")

if(NOT TARGET fieldpack::fieldpack)
  add_library(fieldpack::fieldpack SHARED IMPORTED)
  add_library(fieldpack::static STATIC IMPORTED)
  set_target_properties(fieldpack::fieldpack PROPERTIES
    IMPORTED_LOCATION "${_fieldpack_prefix}/lib/libfieldpack${CMAKE_SHARED_LIBRARY_SUFFIX}"
    IMPORTED_NO_SONAME TRUE)
  set_target_properties(fieldpack::static PROPERTIES
    IMPORTED_LOCATION "${_fieldpack_prefix}/lib/libfieldpack.a"
    INTERFACE_LINK_LIBRARIES "m;pthread;${CMAKE_DL_LIBS}")
  set_target_properties(fieldpack::fieldpack fieldpack::static PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_fieldpack_prefix}/include")
endif()
