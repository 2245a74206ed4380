cmake_minimum_required(VERSION 3.28)

project(CIMTAnalysis)

# The project has no public address yet. Its one place is scm_url in the Extensions Index entry.
file(READ CIMTAnalysis.json index_entry)
string(JSON address GET "${index_entry}" scm_url)

set(EXTENSION_HOMEPAGE "${address}")
set(EXTENSION_CONTRIBUTORS "The CIMTAnalysis contributors")
set(EXTENSION_DESCRIPTION "Measures carotid intima-media thickness in ultrasound clips. For research, not for diagnosis.")
# Once there is an address, these are direct links to Resources/Icons/CIMTAnalysis.png and docs/images/panel.png.
set(EXTENSION_ICONURL "")
set(EXTENSION_SCREENSHOTURLS "")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

add_subdirectory(CIMTAnalysis)

# These are added here and not by the module's folder, because Slicer's macro silently leaves paths with ".." out of
# the package. They land beside CIMTAnalysis.py.
file(GLOB_RECURSE resources RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS CIMTAnalysisLib/* Resources/* models/*)
list(FILTER resources EXCLUDE REGEX "/__pycache__/|/\\.")
list(APPEND resources pyproject.toml) # The first use installs its dependencies.
set(scripts ${resources})
list(FILTER scripts INCLUDE REGEX "\\.py$")
list(FILTER resources EXCLUDE REGEX "\\.py$")
slicerMacroBuildScriptedModule(NAME CIMTAnalysisLib SCRIPTS ${scripts} RESOURCES ${resources} LICENSE)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
