# The script behind embed_ptx: writes a module's PTX and cubins as C arrays.

function(append_array declaration path)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
    set(text "${text}${declaration}[] = {${bytes}0};\n" PARENT_SCOPE)
endfunction()

set(text "#include \"cuda/module.h\"\n")
append_array("const char ${name}_ptx" ${ptx})
string(REPLACE , ";" architectures "${architectures}")
foreach(architecture ${architectures})
    append_array("static const _Alignas(8) unsigned char sm_${architecture}"
                 ${folder}/${name}.sm_${architecture}.cubin)
    string(APPEND cubins "{${architecture}, sm_${architecture}}, ")
endforeach()
file(WRITE ${folder}/${name}_image.c "${text}
static const struct module_cubin cubins[] = {${cubins}{0, NULL}};
const struct module_image ${name}_image = {\"${name}\", ${name}_ptx, cubins};
")
