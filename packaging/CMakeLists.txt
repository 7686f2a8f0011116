# What `cmake --install` installs, and the .deb of it. See docs/install.md.
include(GNUInstallDirs)
set(top ${PROJECT_SOURCE_DIR})
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(made ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB generators CONFIGURE_DEPENDS *.py *.1.in)
add_custom_command(OUTPUT yieldgraph.1.gz yieldgraph.bash yieldgraph.zsh
  COMMAND python3 -B ${here}/describe.py $<TARGET_FILE:yieldgraph> ${made}
  DEPENDS yieldgraph ${generators}
  COMMENT "Writing the man page and the completion")
add_custom_target(installable ALL DEPENDS yieldgraph.1.gz yieldgraph.bash yieldgraph.zsh)
add_dependencies(installable nccl-profiler-yieldgraph)

set(share ${CMAKE_INSTALL_DATAROOTDIR})
install(FILES ${made}/yieldgraph.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${made}/yieldgraph.bash DESTINATION ${share}/bash-completion/completions RENAME yieldgraph)
# Debian's zsh looks in one folder under /usr, and in another under /usr/local.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr/?$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${made}/yieldgraph.zsh\" RENAME _yieldgraph
    DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${share}/zsh/\${folder}\")")
install(FILES ${top}/deploy/yieldgraph.service ${top}/deploy/yieldgraph-agent.service
  DESTINATION lib/systemd/system)
install(FILES ${top}/deploy/sysusers.conf DESTINATION lib/sysusers.d RENAME yieldgraph.conf)
# Laid out as here, so that the manual's links and examples work.
install(FILES ${top}/README.md ${top}/CONTRIBUTING.md ${top}/LICENSE TYPE DOC)
install(DIRECTORY ${top}/docs ${top}/deploy ${top}/examples TYPE DOC)

# Only the .deb has these: dpkg keeps a site's changes to them, which `cmake --install` would not.
set(debian_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${top}/deploy/server.toml DESTINATION /etc/yieldgraph ${debian_only})
install(FILES ${top}/deploy/agent.env DESTINATION /etc/default RENAME yieldgraph-agent ${debian_only})
install(FILES debian/copyright TYPE DOC ${debian_only})
# The licences that compiled-in libraries ask to be passed on. The web page carries its own.
foreach(package libcli11-dev libfast-float-dev libprotozero-dev nlohmann-json3-dev)
  if(EXISTS /usr/share/doc/${package}/copyright)
    file(REAL_PATH /usr/share/doc/${package}/copyright licence)
    install(FILES ${licence} DESTINATION ${CMAKE_INSTALL_DOCDIR}/licences RENAME ${package} ${debian_only})
  endif()
endforeach()

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} yieldgraph ALL /
  ${PROJECT_BINARY_DIR} yieldgraph debian /)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_CONTACT "The yieldgraph project" CACHE STRING "The .deb's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tells why a training job on a GPU cluster is slow or hung")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"yieldgraph joins exporters' metrics, the scheduler's records, topologies and
logs in one temporal graph, names the faulty component with its evidence, and
accounts for every reserved GPU-hour. This package has the program, its
server and host agent as services that are off, and the NCCL profiler plugin.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "systemd-standalone-sysusers | systemd-sysusers, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  ${here}/debian/conffiles ${here}/debian/postinst ${here}/debian/prerm ${here}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
