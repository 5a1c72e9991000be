# Installs the libraries into a wheel's package folder, or else with headers and the files that find_package reads.

# SKBUILD is also set when Ogive is a part of another project's wheel.
if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  set(OGIVE_WHEEL ON)
else()
  set(OGIVE_WHEEL OFF)
  include(CMakePackageConfigHelpers)
  include(GNUInstallDirs)
  set(OGIVE_CONFIG_FOLDER ${CMAKE_INSTALL_LIBDIR}/cmake/ogive)
  write_basic_package_version_file(ogive-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES cmake/ogive-config.cmake ${PROJECT_BINARY_DIR}/ogive-config-version.cmake
          DESTINATION ${OGIVE_CONFIG_FOLDER})
  install(DIRECTORY include/ogive TYPE INCLUDE)
  install(FILES LICENSE NOTICE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/ogive)
endif()

# Each library has an export file of its own, so that a user of one needs no toolkit for another.
function(ogive_install target alias)
  if(OGIVE_WHEEL)
    install(TARGETS ${target} LIBRARY DESTINATION ogive RUNTIME DESTINATION ogive)
  else()
    set_target_properties(${target} PROPERTIES EXPORT_NAME ${alias})
    install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${target} NAMESPACE ogive:: FILE ${alias}-targets.cmake DESTINATION ${OGIVE_CONFIG_FOLDER})
  endif()
endfunction()
