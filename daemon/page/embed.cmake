# Writes assets.cc, which defines page::assets() as the text of FILES under their paths in FOLDER.
set(entries "")
foreach(file IN LISTS FILES)
  file(RELATIVE_PATH path ${FOLDER} ${file})
  file(READ ${file} text)
  string(APPEND entries "    {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()

file(WRITE assets.cc "#include \"daemon/page/assets.h\"

std::span<const fleetpulse::page::Asset> fleetpulse::page::assets() {
  static const Asset kAssets[] = {
${entries}  };
  return kAssets;
}
")
