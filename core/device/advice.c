/* Tells a user who has no device what to install, from the GPUs and the drivers on the machine. */
#include "device.h"

#include <stdlib.h>
#include <string.h>

enum { PCI_DISPLAY_CLASS = 0x03 };

/* This says how the GPUs of one maker get into OpenCL on Linux. */
typedef struct gpu_maker {
    const char *name;
    unsigned long vendor;      /* on the PCI bus, or 0 if the GPU is part of a system on a chip */
    const char *kernel_module; /* Such a GPU is known by this instead. */
    const char *rusticl_name;  /* for RUSTICL_ENABLE */
    /* If the maker has a driver of its own, these are a part of its file's name, and its package.
     */
    const char *driver_file, *package;
} gpu_maker;

static const gpu_maker makers[] = {
    {"An NVIDIA", VENDOR_NVIDIA, NULL, NULL, "nvidia", "nvidia-opencl-icd"},
    {"An AMD", VENDOR_AMD, NULL, "radeonsi", "amdocl", "rocm-opencl-icd"},
    {"An Intel", VENDOR_INTEL, NULL, "iris", "intel.icd", "intel-opencl-icd"},
    {"An Arm Mali", 0, "panfrost", "panfrost"},
    {"An Arm Mali", 0, "panthor", "panfrost"},
    {"A Qualcomm Adreno", 0, "msm", "freedreno"},
    {"An Apple", 0, "asahi", "asahi"},
    {"A Broadcom VideoCore", 0, "v3d", "v3d"},
};

/* This is what a look round the machine has found. */
typedef struct survey {
    const machine *on;
    char folder[OS_PATH_BYTES]; /* This is being listed. */
    bool has_gpu[CLF_COUNT(makers)];
    bool has_locked_gpu; /* The user may not open some GPU. */
    text driver_files;
} survey;

machine this_machine(void)
{
#if defined(_WIN32)
    return (machine){.system = ON_WINDOWS};
#elif defined(__APPLE__)
    return (machine){.system = ON_MACOS};
#else
    const char *drivers = os_variable("OCL_ICD_VENDORS");
    return (machine){ON_LINUX, "/sys", "/dev",
                     drivers && *drivers ? drivers : "/etc/OpenCL/vendors"};
#endif
}

/* Reads the first line of a file that belongs to an entry of the listed folder. The line is empty
 * if there is no such file. */
static const char *first_line(const survey *s, const char *entry, const char *name,
                              char line[static 64])
{
    char path[OS_PATH_BYTES];
    const bool fits =
        snprintf(path, sizeof path, "%s/%s/%s", s->folder, entry, name) < OS_PATH_BYTES;
    FILE *file = fits ? os_open(path, "r") : NULL;
    if (!file || !fgets(line, 64, file))
        line[0] = '\0';
    if (file)
        fclose(file);
    return line;
}

static bool note_pci_device(void *user, const char *entry)
{
    survey *s = user;
    char line[64];
    if (strtoul(first_line(s, entry, "class", line), NULL, 16) >> 16 != PCI_DISPLAY_CLASS)
        return true;
    const unsigned long vendor = strtoul(first_line(s, entry, "vendor", line), NULL, 16);
    for (size_t i = 0; i < CLF_COUNT(makers); i++)
        s->has_gpu[i] |= vendor && makers[i].vendor == vendor;
    return true;
}

/* The kernel has a render node for each GPU that it drives. */
static bool note_render_node(void *user, const char *entry)
{
    survey *s = user;
    char line[64], path[OS_PATH_BYTES];
    if (strncmp(entry, "renderD", strlen("renderD")) != 0)
        return true;
    first_line(s, entry, "device/uevent", line); /* It is DRIVER= and the module's name. */
    for (size_t i = 0; i < CLF_COUNT(makers); i++)
        s->has_gpu[i] |= makers[i].kernel_module && strstr(line, makers[i].kernel_module);
    snprintf(path, sizeof path, "%s/dri/%s", s->on->dev_folder, entry);
    s->has_locked_gpu |= !os_can_write(path);
    return true;
}

static bool note_driver_file(void *user, const char *entry)
{
    text_format(&((survey *)user)->driver_files, "%s ", entry);
    return true;
}

static void visit(survey *s, const char *parent, const char *name,
                  bool (*note)(void *user, const char *entry))
{
    snprintf(s->folder, sizeof s->folder, "%s/%s", parent, name);
    os_list_folder(s->folder, note, s);
}

static bool has_driver(const survey *s, const char *file)
{
    return file && s->driver_files.length && contains_name(s->driver_files.chars, file);
}

static void advise_on_gpu(const survey *s, const gpu_maker *maker, text *advice)
{
    text_format(advice, "\n  %s GPU is present. ", maker->name);
    if (has_driver(s, maker->driver_file))
        text_format(advice, "Its OpenCL driver is installed but does not offer it, so %s.",
                    maker->vendor == VENDOR_NVIDIA ? "check that nvidia-smi works"
                                                   : "it may not support this model");
    else if (maker->package)
        text_format(advice, "Install its maker's OpenCL driver, such as %s.", maker->package);
    if (!maker->rusticl_name)
        return;
    const char *start = maker->package ? " Or use" : "Use";
    if (has_driver(s, "rusticl"))
        text_format(advice, "%s Mesa's driver, which is installed: set RUSTICL_ENABLE=%s.", start,
                    maker->rusticl_name);
    else
        text_format(advice, "%s Mesa's driver: install mesa-opencl-icd and set RUSTICL_ENABLE=%s.",
                    start, maker->rusticl_name);
}

static void advise_on_linux(const machine *on, bool includes_cpu, text *advice)
{
    survey s = {.on = on};
    visit(&s, on->sys_folder, "bus/pci/devices", note_pci_device);
    visit(&s, on->sys_folder, "class/drm", note_render_node);
    visit(&s, on->driver_folder, ".", note_driver_file);
    bool has_gpu = false, has_named_rusticl = false;
    for (size_t i = 0; i < CLF_COUNT(makers); i++) {
        if (s.has_gpu[i])
            advise_on_gpu(&s, &makers[i], advice);
        has_gpu |= s.has_gpu[i];
        has_named_rusticl |= s.has_gpu[i] && makers[i].rusticl_name;
    }
    if (!has_gpu)
        text_format(advice, "\n  No GPU of a known maker is present.");
    if (s.has_locked_gpu)
        text_format(advice, "\n  You may not open the GPU in /dev/dri. Join the group 'render', or "
                            "pass that folder into your container.");
    if (!has_named_rusticl)
        text_format(
            advice,
            "\n  Mesa's driver, %s, offers only the devices that RUSTICL_ENABLE names, such "
            "as radeonsi or iris.",
            has_driver(&s, "rusticl") ? "which is installed" : "mesa-opencl-icd");
    if (includes_cpu && has_driver(&s, "pocl"))
        text_format(advice,
                    "\n  PoCL is installed but does not offer the CPU. It needs a folder to "
                    "write in, which you can name in POCL_CACHE_DIR.");
    else if (includes_cpu)
        text_format(advice, "\n  To run on the CPU, install PoCL: apt install pocl-opencl-icd");
    free(s.driver_files.chars);
}

void advise_on_drivers(const machine *on, bool includes_cpu, text *advice)
{
    switch (on->system) {
    case ON_LINUX: advise_on_linux(on, includes_cpu, advice); break;
    case ON_WINDOWS:
        text_format(advice,
                    "\n  Install the latest graphics driver from AMD, Intel or NVIDIA, which "
                    "includes OpenCL. For another GPU, install Microsoft's OpenCL Compatibility "
                    "Pack.%s",
                    includes_cpu ? "\n  To run on the CPU, install Intel's CPU Runtime for OpenCL."
                                 : "");
        break;
    case ON_MACOS:
        text_format(advice, "\n  OpenCL is part of macOS, but a virtual machine may have no GPU.%s",
                    includes_cpu
                        ? "\n  To run on the CPU, install PoCL, and build clfilter with an "
                          "ICD loader: brew install pocl opencl-icd-loader"
                        : "");
        break;
    }
}
